#include "simulator/job/listings.h"

#include "hccl/formats/schedule_file.h"
#include "hccl/vectors/listing.h"
#include "simulator/job/resolve.h"
#include "simulator/job/saved_cluster.h"

namespace hcclsim::job {
namespace {

using namespace internal;

absl::Status ListEncodings(const Schedule& schedule, const Cluster& cluster, Output& out,
                           const Context& context) {
  uint64_t without_layout = 0;
  const absl::Status status =
      vectors::EncodeSchedule(schedule, cluster, out, without_layout, context.progress);
  if (without_layout > 0) {
    Warn(context,
         fmt::format("{} lines have \"no_layout\" in place of bytes: their layouts are not public",
                     without_layout));
  }
  return status;
}

}  // namespace

absl::Status List(const BuiltJob& built, Listing listing, Output& out, const Context& context) {
  switch (listing) {
    case Listing::kScheduleFile:
      WriteScheduleFile(*built.schedule, SavedClusterText(built.cluster), out, context.progress);
      break;
    case Listing::kDescriptors:
      vectors::DescribeSchedule(*built.schedule, built.cluster.chip(), out, context.progress);
      break;
    case Listing::kEncodings:
      return ListEncodings(*built.schedule, built.cluster, out, context);
  }
  return absl::OkStatus();
}

absl::Status ConvertVectors(File file, vectors::Conversion conversion, Output& out,
                            const Context& context) {
  const std::string name = file.name == "-" ? "standard input" : file.name;
  HCCLSIM_ASSIGN_OR_RETURN(const std::string text, TextOf(std::move(file), context));
  return At(name, ConvertLines(text, conversion, out, context.progress));
}

absl::StatusOr<File> Loaded(File file, const Context& context) {
  File loaded{file.name};
  HCCLSIM_ASSIGN_OR_RETURN(loaded.text, TextOf(std::move(file), context));
  return loaded;
}

}  // namespace hcclsim::job
