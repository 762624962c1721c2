#!/usr/bin/env bash
# The dictionary pass on what OpenNMT-py made: a model, and the output of its -replace_unk.
source tests/support/cli.sh
need_shared
with_model=(-model "$shared/fixtures/transformer.pt")

# The counts in its vocabulary decide among senses that the model does not know.
german=(-dict german.db -src_lang en -tgt_lang de)
printf 'barrel\tGebinde; Bottich; Fass\n' | ok dict import - "${german[@]}"
echo 'a man on a barrel .' >src
ok replace-unk -pred - -src src "${with_model[@]}" "${german[@]}" <<<'ein mann auf einem barrel .'
equal "$(cat out)" 'ein mann auf einem fass .'

# The Russian sample of the reference workflow, as OpenNMT-py's -replace_unk left it.
seed=("$shared"/seeds/002_*)
sed -n 's/^PRED 1: \(.*Африки.*\)/\1/p' "${seed[0]}" >pred
sed -n "/^SENT 1: .*Африки/{s/^SENT 1: \[//; s/\].*//; s/[',]//g; p}" "${seed[0]}" >src
printf '%s\t%s\n' 'учи́тель (м.)' 'teacher; master' Африка Africa зачинщик '1. instigator (of a riot)' РС wrong \
    африканец wrong | ok dict import - -dict russian.db -src_lang ru -tgt_lang en
sed 's/Учитель/Teacher/; s/Африки/Africa/g; s/зачинщик/instigator/; s/РСФСР/RSFSR/' pred >expected
[[ -s src && $(grep -c 'Teacher.*RSFSR.*instigator' expected) == 1 ]] || die "the sample was not found"
ok replace-unk -pred pred -dict russian.db -src_lang ru -tgt_lang en -translit
same_files out expected
ok replace-unk -pred pred -dict russian.db -src_lang ru -tgt_lang en -translit -src src "${with_model[@]}"
same_files out expected
