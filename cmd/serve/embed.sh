#!/bin/sh
# embed.sh FILE...: prints C that defines a Span for each file, named page_html for page.html.
set -eu
echo '#include "cmd/serve/routes.h"'
for file; do
    name=$(basename -- "$file" | tr . _)
    bytes=$(od -An -v -tu1 -- "$file")
    echo "static const unsigned char ${name}_bytes[] = {"
    echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
    echo "};"
    echo "const Span $name = {(const char *)${name}_bytes, sizeof ${name}_bytes};"
done
