/** An answer that is cut at the output cap is continued in further calls, and joined again. */

export const MAX_CONTINUATIONS = 3;
const CUE_CHARS = 40;

/** The last few words, from the start of one if there is a space among them. */
function cueOf(text: string): string {
  return text
    .trimEnd()
    .slice(-CUE_CHARS)
    .replace(/^\p{Surrogate}|^\S*\s+/u, "");
}

/** A model never begins a reply with a space, so it is asked to repeat a little, which shows how the parts meet. */
export function continuationNotice(written: string): string {
  return `[Your reply was cut off at the output limit. Write the rest of it, with no comment. Begin by repeating its last words, which were:]\n${cueOf(written)}`;
}

/** Leaves out what the model repeated, be it the last words, the last sentence or all of it. */
export function joinParts(written: string, reply: string): string {
  const [before, rest, cue] = [written.trimEnd(), reply.trimStart(), cueOf(written)];
  for (let at = rest.indexOf(cue); at >= 0 && at <= before.length; at = rest.indexOf(cue, at + 1)) {
    const repeated = rest.slice(0, at + cue.length);
    if (before.endsWith(repeated)) return before + rest.slice(repeated.length);
  }
  return written + reply;
}
