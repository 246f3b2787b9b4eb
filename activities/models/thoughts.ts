/** Open models may write their thoughts into the answer, between tags that the server failed to read. */
import { parseJson } from "../../domain/json";

const TAGS = [
  { open: "<think>", close: "</think>" },
  { open: "[THINK]", close: "[/THINK]" },
] as const;
const [THINK] = TAGS;

export interface Split {
  text: string;
  thoughts: string[];
  /** The opening tag was in the prompt, as it will be in this model's next reply. */
  beganInThought: boolean;
}

export interface Circumstances {
  isCut: boolean;
  /** Whether the model's last reply began in thought. */
  mayBeginInThought: boolean;
  /** A server that reports reasoning apart has read the tags, so one that is left is the answer's. */
  hasOwnReasoning: boolean;
}

export function splitThoughts(written: string, circumstances: Circumstances): Split {
  const { isCut, mayBeginInThought, hasOwnReasoning } = circumstances;
  const thoughts: string[] = [];
  let text = written;
  for (let tag = tagAt(text); tag; tag = tagAt(text)) {
    const inside = text.trimStart().slice(tag.open.length);
    const end = inside.indexOf(tag.close);
    // "<think> is a tag that…" is about the tag, and so is "<think> and </think> enclose…".
    if (end < 0 ? !isCut && /^ [a-z]/.test(inside) : /^( and |\.\.\.|…)$/.test(inside.slice(0, end))) break;
    thoughts.push(end < 0 ? inside : inside.slice(0, end));
    text = end < 0 ? "" : inside.slice(end + tag.close.length).trimStart();
  }
  if (thoughts.length > 0 || hasOwnReasoning) return { text, thoughts, beganInThought: false };

  const end = findLoneClose(text);
  if (end >= 0) {
    const answer = text.slice(end + THINK.close.length).trimStart();
    return { text: answer, thoughts: [text.slice(0, end)], beganInThought: true };
  }
  if (isCut && mayBeginInThought) return { text: "", thoughts: [text], beganInThought: true };
  return { text, thoughts, beganInThought: false };
}

function tagAt(text: string): (typeof TAGS)[number] | undefined {
  return TAGS.find(({ open }) => text.trimStart().startsWith(open));
}

/** Where a closing tag ends thoughts that had no opening one, or -1 if it is only mentioned. */
function findLoneClose(text: string): number {
  const at = text.indexOf(THINK.close);
  if (at < 0 || parseJson(text) !== undefined) return -1;
  const [before, after] = [text.slice(0, at), text.slice(at + THINK.close.length)];
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const isInCode = before.split("```").length % 2 === 0 || line.split("`").length % 2 === 0;
  const isInSentence = !after.startsWith("\n") && (/\w $/.test(line) || /^(["'*),.;:]| [a-z])/.test(after));
  return before.includes(THINK.open) || isInCode || isInSentence ? -1 : at;
}

/**
 * Passes on the part of a stream that is sure to be the answer. What it holds back is settled by
 * `splitThoughts` when the reply is whole.
 */
export function createThoughtGate(
  show: (delta: string) => void,
  mayBeginInThought: boolean,
): (delta: string) => void {
  let state: "deciding" | "open" | "shut" = "deciding";
  let awaitedClose: string | undefined = mayBeginInThought ? THINK.close : undefined;
  let hasThought = false;
  let [blank, held] = ["", ""];

  return (delta) => {
    if (state === "open") return show(delta);
    if (state === "shut") return;
    held += delta;
    for (;;) {
      if (awaitedClose) {
        const end = held.indexOf(awaitedClose);
        held = end < 0 ? held.slice(-awaitedClose.length) : held.slice(end + awaitedClose.length);
        if (end < 0) return;
        [awaitedClose, hasThought] = [undefined, true];
      }
      const start = held.trimStart();
      blank += held.slice(0, held.length - start.length);
      held = start;
      const tag = tagAt(held);
      if (tag) {
        const next = held.slice(tag.open.length);
        // It may only be naming the tag, which the end of the reply will show.
        if (/^( [a-z]|\.|…)/.test(next)) state = "shut";
        if (state === "shut" || next === "" || next === " ") return;
        awaitedClose = tag.close;
        continue;
      }
      if (TAGS.some(({ open }) => open.startsWith(held))) return;
      state = "open";
      return show(hasThought ? held : blank + held);
    }
  };
}
