#!/usr/bin/env bash
# plot draws the same run from its log and from its metrics, across a restart.
source tests/support/cli.sh
source "$root/tests/cmd/corpus.sh"

make_toy_data
run=(train -data toy "${lstm[@]}" -batch_size 8 -report_every 3 -valid_steps 2 -save_checkpoint_steps 4
    -valid_metrics BLEU -log_file log -metrics_file metrics)
ok "${run[@]}" -train_steps 10
rm model_step_{8,10}.pt
ok "${run[@]}" -train_steps 7

titles() {
    sed -nE 's/.*<title>(.*)<\/title>.*/\1/p' "$1"
}

ok plot -input log
ok plot -input metrics -output -
equal "$(titles curves.svg)" "$(titles out)"
equal "$(titles out | head -n 4 | sed 's/^[0-9.]* //' | xargs)" "resumed from step 4 at step 2 at step 4 at step 6"
holds out "<title>$(sed -n 's/.*Validation perplexity: //p' log | tail -n 1) at step 6</title>"
for heading in Perplexity "Accuracy (%)" BLEU "Learning rate" "Target tokens a second"; do
    holds curves.svg ">$heading<"
done

gzip <log >log.gz
ok plot -input log.gz metrics -labels '<b>R&D</b>' $'caf\xe9\x01' -title '"a" ]]> b'
holds curves.svg '>&#60;b&#62;R&#38;D&#60;/b&#62;</text>'
holds curves.svg $'>caf\xef\xbf\xbd\xef\xbf\xbd</text>'
holds curves.svg '>"a" ]]&#62; b</text>'

echo 'Step 1; acc:   0.00; ppl: inf; xent: nan; lr: 0.00000; 0/0 tok/s;      0 sec' >one
ok plot -input one
lacks curves.svg nan
lacks curves.svg Perplexity

cp curves.svg before.svg
cp log before.log
refused 1 "train.src: no line reports a training step" plot -input log train.src
refused 1 missing plot -input missing
refused 2 "-output and -input name the same file" plot -input log -output ./log
refused 2 "one name for each" plot -input log -labels a b
refused 2 "the picture is SVG" plot -input log -output curves.png
refused 2 "at most 8 runs" plot -input log{,,,,,,,,}
same_files curves.svg before.svg
same_files log before.log
