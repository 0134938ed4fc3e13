# Turns a page of the manual into a man page. It knows the Markdown that those pages use: headings,
# paragraphs, lists, fences, tables, code, emphasis and links. `summary` is for the NAME section.

function link(label, target,    page) {
    sub(/#.*/, "", target)
    if (target ~ /^https?:/)
        return inline(label) " <" escape(target) ">"
    if (target !~ /^(docs\/)?[a-z-]+\.md$/)
        return inline(label)
    gsub(/^docs\/|\.md$/, "", target)
    page = bold(escape("berth-" target)) "(7)"
    return label ~ /\.md$/ ? page : inline(label) " [" page "]"
}

# A long path may be broken after any slash.
function code(text) {
    text = escape(text)
    if (length(text) > 30)
        gsub(/\//, "/\\:", text)
    return bold(text)
}

function span(text,    middle) {
    if (text ~ /^`/)
        return code(substr(text, 2, length(text) - 2))
    if (text ~ /^\*\*/)
        return bold(inline(substr(text, 3, length(text) - 4)))
    if (text ~ /^\*/)
        return "\\fI" inline(substr(text, 2, length(text) - 2)) "\\fR"
    middle = index(text, "](")
    return link(substr(text, 2, middle - 2), substr(text, middle + 2, length(text) - middle - 2))
}

function inline(text,    out, found) {
    while (match(text, /`[^`]+`|\*\*[^*]+\*\*|\*[a-z]+\*|\[[^]]+\]\([^)]+\)/)) {
        out = out escape(substr(text, 1, RSTART - 1))
        found = substr(text, RSTART, RLENGTH)
        text = substr(text, RSTART + RLENGTH)
        out = out span(found)
    }
    return out escape(text)
}

# Lines are gathered first, since a span may run over several.
function flush() {
    if (gathered != "")
        text_line(inline(gathered))
    gathered = ""
}

function cells_of(line, cells,    count, i) {
    gsub(/\\\|/, "\001", line)
    count = split(substr(line, 2), cells, "|") - 1
    for (i = 1; i <= count; i++) {
        cells[i] = trim(cells[i])
        gsub(/\001/, "|", cells[i])
    }
    return count
}

# A terminal is too narrow for these tables, so a row is a tagged paragraph.
function row(line,    cells, count, i, shown) {
    count = cells_of(line, cells)
    tagged(cells[1] == "" ? "\\&" : inline(cells[1]))
    for (i = 2; i <= count; i++) {
        if (cells[i] == "")
            continue
        if (shown++)
            print ".br"
        text_line((count > 2 && titles[i] != "" ? inline(titles[i]) ": " : "") inline(cells[i]))
    }
}

# Without them, the rows of a table with two columns would not say what they are.
function caption(line,    count) {
    count = cells_of(line, titles)
    if (titles[1] == "")
        return
    paragraph()
    text_line("\\fI" inline(titles[1] (count == 2 ? " / " titles[2] : "")) "\\fR")
}

BEGIN { begin_page(summary) }

/^ *```/ {
    flush()
    if (fenced)
        end_verbatim()
    else
        begin_verbatim()
    fenced = !fenced
    next
}
fenced { text_line(escape($0)); next }

/^\|/ {
    flush()
    if (++table_line == 1)
        caption($0)
    else if (table_line > 2)
        row($0)
    next
}
{ table_line = 0 }

/^$/ || /^<!--.*-->$/ || /^!\[.*\)$/ { flush(); next } # A man page has no place for an image.
/^# / { heading(".SH", "DESCRIPTION"); next }
/^## / { flush(); heading(".SH", inline(toupper(substr($0, 4)))); next }
/^###+ / { flush(); heading(".SS", inline(substr($0, length($1) + 2))); next }

/^- / || (/^[0-9]+\. / && (gathered == "" || in_list)) {
    flush()
    print ".IP " ($1 == "-" ? "\\(bu 2" : $1 " 3")
    gathered = substr($0, length($1) + 2)
    in_list = 1
    next
}
gathered == "" { paragraph(); gathered = trim($0); in_list = 0; next }
{ gathered = gathered " " trim($0) }

END {
    flush()
    heading(".SH", "SEE ALSO")
    text_line(bold("berth") "(1), " bold("berth") "(7)")
}
