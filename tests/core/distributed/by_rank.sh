#!/usr/bin/env bash
# by_rank.sh COMMAND... + COMMAND...: becomes the command whose place is this process's rank.
place=0 own=()
for word; do
    if [[ $word == + ]]; then
        place=$((place + 1))
    elif ((place == OMPI_COMM_WORLD_RANK)); then
        own+=("$word")
    fi
done
exec "${own[@]}"
