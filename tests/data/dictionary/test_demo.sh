#!/usr/bin/env bash
# The demo's model learns the grammar, and the dictionary supplies what it cannot know.
source tests/support/cli.sh

ln -s "$FERRY" ferry
FERRY=./ferry "$root/docs/examples/demo.sh" >first 2>&1 || die "the demo failed: $(tail -n 20 first)"
equal "$(sort demo/{train,valid,test}.en | uniq -d)" ''
holds demo/plain.de '<unk>'
lacks demo/filled.de '<unk>'
awk '$1 == "BLEU" { bleu[++n] = $3 } END { exit !(n == 2 && bleu[1] > 85 && bleu[2] > bleu[1] + 3) }' first ||
    die "the scores are too low: $(grep BLEU first)"

FERRY=./ferry "$root/docs/examples/demo.sh" >second 2>&1 || die "the second demo failed: $(tail -n 20 second)"
holds second 'Step 50/'
equal "$(grep BLEU second)" "$(grep BLEU first)"
