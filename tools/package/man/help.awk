# Turns a program's --help into a man page. `see_also` is the last section's text, in roff.

# `code` becomes bold.
function prose(text,    parts, count, i, out) {
    count = split(text, parts, "`")
    for (i = 1; i <= count; i++)
        out = out (i % 2 ? escape(parts[i]) : bold(escape(parts[i])))
    return out
}

function is_title(block) {
    return block ~ /^[A-Z][a-z]+:\n/
}

# "  TERM   meaning", which goes on over lines that are indented further.
function entry(line) {
    if (line ~ /^        /)
        return text_line(prose(trim(line)))
    line = trim(line)
    if (!match(line, /  +/))
        return tagged(bold(escape(line)))
    tagged(bold(escape(substr(line, 1, RSTART - 1))))
    text_line(prose(substr(line, RSTART + RLENGTH)))
}

function examples(lines, count,    i) {
    begin_verbatim()
    for (i = 2; i <= count; i++)
        text_line(escape(substr(lines[i], 3)))
    end_verbatim()
}

function body(block,    lines, count, i) {
    count = split(block, lines, "\n")
    if (is_title(block))
        heading(".SH", toupper(substr(lines[1], 1, length(lines[1]) - 1)))
    else if (block !~ /^ /)
        paragraph()
    if (block ~ /^Examples?:/)
        return examples(lines, count)

    for (i = is_title(block) ? 2 : 1; i <= count; i++) {
        if (lines[i] ~ /^ /) {
            entry(lines[i])
            continue
        }
        if (lines[i - 1] ~ /^ /)
            paragraph()
        text_line(prose(lines[i]))
    }
}

# A line of its own above the usage, or else the first clause below it.
function summary(    text) {
    text = blocks[usage == 1 ? 2 : 1]
    gsub(/\n/, " ", text)
    sub(usage == 1 ? "[,:.] .*" : "\\.$", "", text)
    sub("^" name " ", "", text)
    return text
}

BEGIN { RS = "" }
{ blocks[NR] = $0 }
/^Usage: / { usage = NR }

END {
    if (!usage)
        exit 1
    begin_page(summary())
    heading(".SH", "SYNOPSIS")
    sub(/^Usage: /, "", blocks[usage])
    match(blocks[usage], /^berth(-[a-z]+| [a-z]+)?/)
    text_line(bold(escape(substr(blocks[usage], 1, RLENGTH))) \
              escape(substr(blocks[usage], RLENGTH + 1)))

    heading(".SH", "DESCRIPTION")
    for (block = 1; block <= NR; block++)
        if (block != usage)
            body(blocks[block])
    heading(".SH", "SEE ALSO")
    text_line(see_also)
}
