#!/bin/sh
# Most of QEMU runs once or never in the lab, and compiles in half the time if it is not optimised.
for source; do :; done
case $source in
../accel/tcg/* | ../tcg/* | ../fpu/* | ../target/i386/tcg/* | ../target/i386/helper.c) ;;
../util/* | ../cpu-common.c | ../system/cpu* | ../system/memory.c | ../system/physmem.c) ;;
../block/io.c | ../block/block-backend.c | ../block/qcow2.c | ../block/qcow2-c*) ;;
../hw/scsi/* | ../hw/intc/* | ../hw/virtio/virtio.c | ../hw/core/cpu-common.c) ;;
../target/i386/cpu.c) ;;
../*.c | qapi/*.c | trace/*.c) exec gcc "$@" -O0 ;;
esac
exec gcc "$@"
