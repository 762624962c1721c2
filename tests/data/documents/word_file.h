/* Small Word files, as listings for zip_from_listing. */
#pragma once

#include "tests/data/documents/stand_ins.h"

#define WORD_NAMESPACE " xmlns:w='http://schemas.openxmlformats.org/wordprocessingml/2006/main'"
#define RUN(text) "<w:r><w:t>" text "</w:t></w:r>"
#define STYLED_RUN(properties, text) "<w:r><w:rPr>" properties "</w:rPr><w:t>" text "</w:t></w:r>"
#define FIELD_MARK(type) "<w:r><w:fldChar w:fldCharType='" type "'/></w:r>"

/* clang-format off */
#define FIELD_START(instruction)                                                                                       \
    FIELD_MARK("begin") "<w:r><w:instrText>" instruction "</w:instrText></w:r>" FIELD_MARK("separate")
#define FIELD(instruction, result) FIELD_START(instruction) result FIELD_MARK("end")

/* The main part's contents follow it. */
#define WORD_PACKAGE                                                                                                   \
    "_rels/.rels\n<Relationships><Relationship Type='a/officeDocument' Target='/word/main.xml'/>"                      \
    "<Relationship Type='a/core-properties' Target='core.xml'/></Relationships>" NEXT_MEMBER                           \
    "word/main.xml\n"

#define RICH_WORD_FILE                                                                                                 \
    WORD_PACKAGE "<w:document" WORD_NAMESPACE "><w:p><w:pPr><w:jc w:val='both'/></w:pPr>" RUN("One ")                  \
    "<w:hyperlink w:tooltip='a tip'>" STYLED_RUN("<w:b/>", "two") "<w:r><w:tab/></w:r>" FIELD("PAGEREF a", RUN("3"))   \
    "</w:hyperlink>" FIELD("HYPERLINK a", RUN("four")) "<w:sdt><w:sdtPr/><w:sdtContent>" RUN("five")                   \
    "</w:sdtContent></w:sdt><w:r><w:br/><w:t>six</w:t><w:drawing><wp:docPr descr='a picture'/><w:p>" RUN("a box")      \
    "</w:p></w:drawing></w:r><w:fldSimple w:instr='SEQ a'>" RUN("7") "</w:fldSimple></w:p></w:document>" NEXT_MEMBER   \
    "word/_rels/main.xml.rels\n<Relationships><Relationship Type='a/header' Target='top.xml'/>"                        \
    "<Relationship Type='a/footnotes' Target='notes.xml'/><Relationship Type='a/styles' Target='styles.xml'/>"         \
    "</Relationships>" NEXT_MEMBER                                                                                     \
    "word/top.xml\n<x:hdr xmlns:x='http://purl.oclc.org/ooxml/wordprocessingml/main'><x:p><x:r><x:t>a header</x:t>"    \
    "</x:r></x:p></x:hdr>" NEXT_MEMBER                                                                                 \
    "word/notes.xml\n<w:footnotes" WORD_NAMESPACE "><w:p>" RUN("a note") "</w:p></w:footnotes>" NEXT_MEMBER            \
    "word/styles.xml\n<w:styles" WORD_NAMESPACE "><w:lang w:val='en-GB' w:bidi='ar-SA'/></w:styles>" NEXT_MEMBER       \
    "core.xml\n<cp:coreProperties><dc:title>a title</dc:title><dc:creator>Ann</dc:creator></cp:coreProperties>"
/* clang-format on */
