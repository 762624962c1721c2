/* A small EPUB 3 with an NCX, as a listing for zip_from_listing. */
#pragma once

#include "tests/data/documents/stand_ins.h"

/* clang-format off */
#define BOOK(language, title, label, chapter)                                                                          \
    "mimetype\napplication/epub+zip" NEXT_MEMBER                                                                       \
    "META-INF/container.xml\n<container><rootfiles><rootfile full-path='a/book.opf' "                                  \
    "media-type='application/oebps-package+xml'/></rootfiles></container>" NEXT_MEMBER                                 \
    "a/book.opf\n<package version='3.0' xml:lang='" language "' xmlns:dc='http://purl.org/dc/elements/1.1/'>"          \
    "<metadata><dc:title>" title "</dc:title><dc:creator>Ann Author</dc:creator><dc:language>" language                \
    "</dc:language></metadata><manifest><item href='../text/one%20two.xhtml' media-type='application/xhtml+xml'/>"     \
    "<item href='toc.ncx' media-type='application/x-dtbncx+xml'/><item href='a.css' media-type='text/css'/>"           \
    "</manifest><spine/><guide><reference title='" label "'/></guide></package>" NEXT_MEMBER                           \
    "a/toc.ncx\n<ncx xml:lang='" language "'><docTitle><text>" title "</text></docTitle><docAuthor><text>Ann Author"   \
    "</text></docAuthor><navMap><navPoint><navLabel><text>" label "</text></navLabel></navPoint></navMap></ncx>"       \
    NEXT_MEMBER                                                                                                        \
    "text/one two.xhtml\n<html xml:lang='" language "'><head><title>" label "</title></head><body>" chapter            \
    "</body></html>" NEXT_MEMBER                                                                                       \
    "a/a.css\np { color: red }"
/* clang-format on */

#define ENGLISH_BOOK BOOK("en-US", "A book", "The start", "<p>It <i>was</i>&nbsp;dark &amp; cold.</p>")
