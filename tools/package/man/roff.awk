# What help.awk and markdown.awk share: writing a man page. POSIX awk.
# The caller sets `name`, `section`, `version` and `date`.

function begin_page(summary) {
    printf ".TH %s %s %s \"berth %s\" \"berth manual\"\n", toupper(name), section, date, version
    print ".nh\n.ad l\n.SH NAME"
    print escape(name) " \\- " escape(summary)
    heading_is_last = 0
}

# Text in which roff finds nothing special, and which a shell reads as it was written.
function escape(text,    out, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in spelling ? spelling[c] : c)
    }
    return out
}

function bold(roff) {
    return "\\fB" roff "\\fR"
}

function heading(macro, roff) {
    print macro " " roff
    heading_is_last = 1
}

# A heading has begun a paragraph already.
function paragraph() {
    if (!heading_is_last)
        print ".PP"
    heading_is_last = 0
}

function text_line(roff) {
    print (roff ~ /^\./ ? "\\&" : "") roff
    heading_is_last = 0
}

function tagged(roff) {
    print ".TP"
    text_line(roff)
}

function begin_verbatim() {
    paragraph()
    print ".RS 2\n.nf"
}

function end_verbatim() {
    print ".fi\n.RE"
}

function trim(text) {
    sub(/^ +/, "", text)
    sub(/ +$/, "", text)
    return text
}

BEGIN {
    spelling["\\"] = "\\e"
    spelling["-"] = "\\-"
    spelling["'"] = "\\(aq"
    spelling["\""] = "\\(dq"
    spelling["`"] = "\\(ga"
    spelling["^"] = "\\(ha"
    spelling["~"] = "\\(ti"
}
