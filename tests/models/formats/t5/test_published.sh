#!/usr/bin/env bash
# The README's example with the real t5-small, which is downloaded into the user's cache.
source tests/support/cli.sh

example=$(grep -m 1 -F 'hf:google-t5/t5-small' "$root/README.md")
printed=$(awk -F '`' '/^The first line prints/ { print $2 }' "$root/README.md")
if ! PATH=$(dirname "$FERRY"):$PATH bash -c "$example" >out 2>err; then
    grep -qE '/resolve/|HF_HUB_OFFLINE' err || die "$(cat err)"
    echo "skipped: t5-small cannot be downloaded: $(tail -n 1 err)"
    exit 77
fi
equal "$(<out)" "$printed"

# Its vocabulary lacks Ä and Ö, whose words are restored, and ï, whose word is avoided and listed.
ok translate -model hf:google-t5/t5-small -tgt_lang de <<<"The doctors in Egypt and Austria open the oil market."
for word in Ärzte Ägypten Österreich Ölmarkt; do holds out $word; done
ok translate -model hf:google-t5/t5-small -tgt_lang fr -review listed <<<"The heart of the work is naive."
lacks out '<unk>'
holds listed fallback

# Its vocabulary lacks angle brackets too, and tags come back whole all the same.
ok translate -model hf:google-t5/t5-small -tgt_lang de <<<'<p>The <i>old</i> man saw a <a href="x.html">red</a> house.</p>'
equal "$(<out)" '<p>Der <i>alte</i> Mann sah ein <a href="x.html">rotes</a> Haus.</p>'

# A term that is one part of a word takes that part's place. Without the glossary, the model writes "Thames-Daughters".
echo Thames,Themse >terms.csv
ok translate -model hf:google-t5/t5-small -src_lang en -tgt_lang de -glossary terms.csv \
    <<<"266. The Song of the (three) Thames-daughters begins here."
holds out Themse-
lacks out Thames

# The model knows some Cyrillic letters, but no Russian.
refused 1 "cannot read 100% of the text" translate -model hf:google-t5/t5-small -tgt_lang de \
    <<<"Совы спят в старом амбаре, а кошки поют на крыше."

# Its vocabulary is enough to give it T5's prompts.
ok export hf:google-t5/t5-small -output bare
jq 'del(.task_specific_params)' bare/config.json >config.json
mv config.json bare
ok translate -model bare -tgt_lang de <<<"The river flooded several villages."
equal "$(<out)" "$printed"
