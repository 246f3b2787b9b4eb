/** Reading the files that people write by hand. */
import { messageOf } from "./errors";

/** UTF-16 with no byte order mark can pass for UTF-8, but for its NULs. */
export function decodeText(bytes: Uint8Array): string {
  const advice = "is not text in UTF-8. Save it as UTF-8.";
  if (bytes.includes(0)) throw new Error(`It has a NUL, so it ${advice}`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new Error(`It ${advice}`, { cause });
  }
}

const LOOKALIKES: [RegExp, string][] = [
  [/[\u00A0\u202F]/, "a non-breaking space"],
  [/\u3000/, "a full-width space"],
  [/[\u200B\u2060\uFEFF]/, "an invisible character"],
  [/[‘’“”]/, "a curly quote"],
  [/[＝：，［］｛｝＂]/, "full-width punctuation"],
];

/** Word processors and input methods leave characters that pass for syntax, and parsers don't name them. */
export function lookalikeHint(faultyText = ""): string {
  const found = LOOKALIKES.find(([pattern]) => pattern.test(faultyText));
  return found ? ` (found ${found[1]})` : "";
}

/** The parser quotes the text around a fault, which may be a key. */
export function withoutExcerpt(jsonError: string): string {
  return jsonError.replace(/, (\.\.\.)?"[^]*$/, " in JSON");
}

/** Its error has the line and the likely cause, and quotes at most one character. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (cause) {
    const message = withoutExcerpt(messageOf(cause)).replace(
      /at position (\d+).*/,
      (_, position: string) => `at line ${text.slice(0, Number(position)).split("\n").length}`,
    );
    throw new Error(message + jsonHint(text.replace(/"(?:[^"\\\n]|\\.)*"/g, '""')), { cause });
  }
}

function jsonHint(syntax: string): string {
  const lookalike = lookalikeHint(syntax);
  if (lookalike) return lookalike;
  if (/\/[/*]/.test(syntax)) return " (JSON has no comments)";
  return /,\s*[\]}]/.test(syntax) ? " (JSON has no comma after the last item)" : "";
}
