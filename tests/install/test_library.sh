#!/usr/bin/env bash
# The installed C library: what it exports, and the manual's example, built with pkg-config outside the checkout.
source tests/install/installed.sh

"$root/packaging/install.sh" "$(dirname "$FERRY")" "$PWD/installed"
mv installed moved
library=moved/lib/libferry.so
equal "$(objdump -p $library | awk '$1 == "SONAME" { print $2 }')" libferry.so.0
equal "$(nm -D --defined-only $library | awk '{ print $3 }' | sort)" \
    "$(grep -oP '^[a-z].*?\Kferry_\w+(?=\()' moved/include/ferry.h | sort)"
equal "ferry $(PKG_CONFIG_PATH=moved/lib/pkgconfig pkg-config --modversion ferry)" "$("$FERRY" version)"
c++ -fsyntax-only -Wall -Werror -x c++ moved/include/ferry.h

example_translates moved
./example absent.pt 2>err && die "an absent model was opened"
equal "$(cat err)" "absent.pt: No such file or directory"
