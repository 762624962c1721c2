#!/usr/bin/env bash
# Two hosts, simulated by network namespaces with a veth pair between them. The second cannot see the checkpoints.
# All of it happens inside namespaces of the test's own, so the machine's network is left as it is,
# and no process outlasts the test.
if [[ -z ${FERRY_TEST_UNSHARED-} ]]; then
    in_namespaces=(unshare --map-root-user --net --mount --uts --pid --kill-child --mount-proc)
    if ! command -v ip >/dev/null || ! "${in_namespaces[@]}" true; then
        echo "skipped: this needs ip, and the right to make namespaces"
        exit 77
    fi
    FERRY_TEST_UNSHARED=1 exec "${in_namespaces[@]}" "$0"
fi
# shellcheck source=tests/core/distributed/ranks.sh
source tests/core/distributed/ranks.sh
need_mpi

mount -t tmpfs none /run
hostname near
ip netns add far
ip link add veth0 type veth peer name veth0 netns far
ip address add 10.9.0.1/24 dev veth0
ip -n far address add 10.9.0.2/24 dev veth0
for link in lo veth0; do
    ip link set $link up
    ip -n far link set $link up
done

# It stands in for ssh, and mpirun would split its path at a space.
mkdir kept
cat >/run/fake-ssh <<'END'
#!/bin/sh
shift
exec ip netns exec far unshare --uts sh -c "hostname far && mount -t tmpfs -o ro none kept && $*"
END
chmod +x /run/fake-ssh
export TMPDIR=/run OMPI_MCA_plm_rsh_agent=/run/fake-ssh OMPI_MCA_btl=self,tcp OMPI_MCA_oob_tcp_if_include=veth0
export OMPI_MCA_btl_tcp_if_include=veth0 OMPI_MCA_orte_leave_session_attached=1
hosts=(-np 2 --host "near,10.9.0.2" "$FERRY")

toy_data data 37 1
# Wide enough for the gradient to cross in several pieces.
run=(train "${with_sgd[@]}" "${transformer[@]}" -transformer_ff 20000 -valid_steps 2)
ok "${run[@]}" -train_steps 6 -accum_count 2 -save_model whole/m
logged_figures err >expected

mpi_exits_with 0 "${hosts[@]}" "${run[@]}" -train_steps 6 -save_model kept/both/m
holds err "rank 0 of 2, on 2 hosts"
same_files <(logged_figures err) expected
equal_to_rounding {whole,kept/both}/m_step_6.pt

# From one process to two hosts; then the link goes down; then back to one process.
ok "${run[@]}" -train_steps 1 -accum_count 2 -save_model kept/cut/m
mpi_launch "${hosts[@]}" "${run[@]}" "${endless[@]}" -train_steps 6 -timeout 2 -save_model kept/cut/m
await has_text err "Step  2/"
holds err "Loading checkpoint from kept/cut/m_step_1.pt"
# mpirun itself waits until TCP gives up on the other host, which takes a quarter of an hour by default.
echo 3 >/proc/sys/net/ipv4/tcp_retries2
ip -n far link set veth0 down
await has_text err "ferry: rank 1 on far has been silent for 2 s: stopped after step 2"
exits_with 1
ok "${run[@]}" -train_steps 6 -accum_count 2 -save_model kept/cut/m
holds err "Loading checkpoint from kept/cut/m_step_2.pt"
equal_to_rounding {whole,kept/cut}/m_step_6.pt
