// The answers about a real job and about a whole step: its diagnosis, exposed time and tuning.
#pragma once

#include "hccl/job_logs/diagnosis.h"
#include "hccl/text/file.h"
#include "simulator/job/step_tuning.h"
#include "simulator/profile/exposure.h"

namespace hcclsim::output {

void PrintDiagnosis(const job_logs::Diagnosis& diagnosis, Output& out);
void PrintDiagnosisJson(const job_logs::Diagnosis& diagnosis, Output& out);

// The sums by communicator, and the calls: all, or the most exposed of a long list.
void PrintExposure(const profile::Exposure& exposure, Output& out);
// ,"exposure":{...}
void PrintExposureMember(const profile::Exposure& exposure, Output& out);

void PrintStepTuning(const job::StepTuning& tuning, Output& out);
void PrintStepTuningJson(const job::StepTuning& tuning, Output& out);
// A shell file.
void PrintStepSettings(const job::StepTuning& tuning, Output& out);

}  // namespace hcclsim::output
