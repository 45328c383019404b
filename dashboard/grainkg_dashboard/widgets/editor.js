function (selector) {
  if (window.cypherHighlighter) return;
  const keywords = "MATCH OPTIONAL WHERE WITH RETURN UNWIND ORDER BY LIMIT SKIP AS AND OR XOR NOT IN IS NULL DISTINCT "
    + "CALL UNION ALL CASE WHEN THEN ELSE END ASC DESC STARTS ENDS CONTAINS EXISTS TRUE FALSE";
  // The first kind that matches takes the text, so a keyword inside a comment or a string stays part of that.
  const kinds = [
    ["comment", "#6a737d", "//.*|/\\*[^]*?\\*/"],
    ["string", "#1a7f37", "'(?:\\\\.|[^'\\\\])*'|\"(?:\\\\.|[^\"\\\\])*\""],
    ["property", "#1b2733", "\\.[a-z_]\\w*"],
    ["parameter", "#b35900", "\\$\\w+"],
    ["label", "#8250df", "[:|][a-z_]\\w*"],
    ["keyword", "#0b6aa2", "\\b(?:" + keywords.replaceAll(" ", "|") + ")\\b"],
    ["number", "#b2182b", "\\b\\d+(?:\\.\\d+)?\\b"],
  ];
  const pattern = new RegExp(kinds.map(([, , source]) => "(" + source + ")").join("|"), "gi");

  function coloured(text) {
    const parts = [];
    let end = 0;
    for (const match of text.matchAll(pattern)) {
      const [kind, colour] = kinds[match.slice(1).findIndex(Boolean)];
      const span = Object.assign(document.createElement("span"), { textContent: match[0], className: kind });
      span.style.color = colour;
      parts.push(text.slice(end, match.index), span);
      end = match.index + match[0].length;
    }
    return [...parts, text.slice(end) + "\n"];
  }

  function paint() {
    const area = document.querySelector(selector);
    if (!area) return;
    if (!area.backdrop) {
      area.backdrop = Object.assign(document.createElement("div"), { className: "cypher-colours", ariaHidden: true });
      area.before(area.backdrop);
      area.spellcheck = false;
      area.parentElement.style.position = "relative";
      Object.assign(area.style, { font: '.87rem/1.5 "Source Code Pro", monospace', position: "relative" });
      Object.assign(area.style, { color: "transparent", caretColor: "#1b2733", background: "transparent" });
      for (const event of ["input", "scroll"]) area.addEventListener(event, paint);
    }
    const { backdrop } = area;
    if (backdrop.text !== area.value) backdrop.replaceChildren(...coloured(backdrop.text = area.value));
    const { font, padding } = getComputedStyle(area);
    Object.assign(backdrop.style, { font, padding, position: "absolute", boxSizing: "border-box", overflow: "hidden" });
    Object.assign(backdrop.style, { whiteSpace: "pre-wrap", overflowWrap: "break-word", left: 0, top: 0 });
    Object.assign(backdrop.style, { width: area.clientWidth + "px", height: area.clientHeight + "px" });
    backdrop.scrollTop = area.scrollTop;
  }

  // Streamlit replaces the field and sets its text without an event.
  window.cypherHighlighter = setInterval(paint, 100);
}
