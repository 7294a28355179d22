#!/usr/bin/env bash
# usage: reader_files.sh FOLDER
# Fills FOLDER with what the manual and the help take for granted: the checkout's sample files, and
# stand-ins for the reader's own.
set -euo pipefail

root=$PWD
mkdir -p "$1/tools"
cd "$1"
ln -s "$root"/{examples,bench,tests} .
ln -s "$root/hcclsim" tools/
PATH=$PWD/tools:$PATH

hcclsim export --op allgather --count 1024 --cluster ideal:4 >ring.jsonl
hcclsim sweep --op allreduce -b 8K -e 64M -f 8 --timing host-loop >all_reduce.log
hcclsim run examples/workloads/data_parallel.jsonl --cluster a2:1x8 --profile profile_folder >/dev/null
cp examples/cann/*.h .
cp examples/cann/allreduce_threads.cc my_program.cc
read -ra flags < <(hcclsim flags)
mpicxx examples/cann/allreduce_mpi.cc "${flags[@]}" -o all_reduce_test
# Two dumps: an AllGather, and the same made into an AlltoAll of 65,408 bytes a block.
dump=tests/data/imports/allgather_950.log
{
  cat $dump
  sed -E 's/=0x10/=0xff80/g; s/=0x20/=0x1ff00/g
    /^rankIdx:(0.*\[Write\]|1.*\[LocalCopy\])/s/INPUT, offset=0x0/INPUT, offset=0xff80/' $dump
} >test.log
