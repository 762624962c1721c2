#!/usr/bin/env bash
# Stands in for ferry in tests that were written for the CPU: runs $FERRY_PROGRAM on GPU 0, in float32 as there.
case $1 in
train) exec "$FERRY_PROGRAM" "$@" -world_size 1 -gpu_ranks 0 ;;
translate) exec "$FERRY_PROGRAM" "$@" -gpu 0 -fp32 ;;
*) exec "$FERRY_PROGRAM" "$@" ;;
esac
