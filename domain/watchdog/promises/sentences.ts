import { pattern } from "./language";

export interface Sentence {
  original: string;
  /** What the rules read: see `Language`. */
  text: string;
}

/** Stands for words that are not the agent's own. They promise nothing, but may be an answer. */
const MASK = "§";
/** Detection blocks its worker, and what a message leaves open stands near its end. */
const EXAMINED_LENGTH = 20_000;

const FENCE = /^\s*(?:[-*] |\d{1,3}\. )?(`{3,}|~{3,})[^`]*$/;
const RULE = /^\s*[-*_]{3,}\s*$/;
const QUOTE_TABLE_OR_CODE = /^\s*[>|]|^(?: {4}|\t)\s*(?![-*+] |\d{1,3}[.)] )\S/;
const DIALOGUE = /^[-* ]*(?:agent|customer|user|assistant|caller|[ab]|客服|客[户戶]|[顾顧]客)\**[:：]/i;
const DRAFT_INTRO = pattern`
  \b(?:draft|template|translat(?:ion|ed)|rewrit(?:e|ten)|reworded|wording|phrases|transcript|lyrics|poem|story
  |(?:here|suggested|sample|possible).{0,40}\b(?:reply|replies|response|message|email|note|version|script)
  |you (?:could|can|might) (?:say|send|write|reply|use|text)|said|says|wrote|replied|in english)\b
  |草稿|[范範]本|模板|[范範]例|例句|翻[译譯]|[译譯]文|改[写寫]|[润潤][色飾饰]|[话話][术術]|原文|[这這][样樣](?:回|[说說写寫])
  |(?:以下|下面|[这這]是|[帮幫][你您]|建[议議]).{0,20}(?:回[复覆信]|[邮郵]件|[讯訊]息|消息|短信|信件)|[说說道]:$`;
const LETTER_START = /^\**(?:subject\**:|dear \S|主[旨题題]\**:|尊敬的|[亲親][爱愛]的)/;
const BACK_TO_USER = /^(?:meanwhile|in the meantime|separately|on my (?:side|end)|另外|同[时時])/;

// No pair may hold its own opening mark, so a run of unclosed marks is scanned once.
const QUOTATION = pattern`
  \x60[^\x60\n]*\x60|"[^"\n]*"|“[^“”]*”|「[^「」]*」|『[^『』]*』|《[^《》]*》|~~[^~\n]*~~
  |(?<!\w)['‘](?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,300}['’](?!\w)`;
const QUOTATIONS = new RegExp(QUOTATION, "g");
// The cap on a sentence's length is what keeps every rule linear in the message's.
const SENTENCES = /(?:[^\n.!?。！？…]|\.(?=\w)){1,400}[.!?。！？…]{0,6}/g;

/** The sentences of a Markdown message's end, with code, quotations and drafts masked. */
export function* ownSentences(message: string): Generator<Sentence> {
  const prose = maskBlocks(examinedPart(message));
  const masked = prose.replaceAll(QUOTATIONS, (quotation) => MASK.repeat(quotation.length));
  for (const { 0: sentence, index } of masked.matchAll(SENTENCES)) {
    const text = normalise(sentence);
    if (/[\p{L}\p{N}§]/u.test(text)) yield { original: prose.slice(index, index + sentence.length), text };
  }
}

function examinedPart(message: string): string {
  if (message.length <= EXAMINED_LENGTH) return message;
  const end = message.slice(-EXAMINED_LENGTH);
  const fences = end.split(/\r?\n/).flatMap((line) => FENCE.exec(line.slice(0, 200))?.[1] ?? []);
  // A cut inside a code block would make its closing fence open one, and hide the prose after it.
  return fences.length % 2 === 1 ? `${fences[0]}\n${end}` : end;
}

function maskBlocks(message: string): string {
  let fence: string | undefined;
  let draft: "announced" | "open" | undefined;
  const isOwn = (line: string): boolean => {
    const marks = FENCE.exec(line.slice(0, 200))?.[1];
    if (fence !== undefined) {
      if (marks?.startsWith(fence)) fence = undefined;
      return false;
    }
    fence = marks;
    if (fence !== undefined || QUOTE_TABLE_OR_CODE.test(line) || DIALOGUE.test(line)) {
      // A draft that is set off in Markdown ends where that does.
      if (draft === "announced") draft = undefined;
      return false;
    }
    const text = normalise(line.slice(0, 400));
    if (draft === undefined) {
      if (LETTER_START.test(text)) draft = "open";
      else if (text.endsWith(":") && DRAFT_INTRO.test(text)) draft = "announced";
      return draft !== "open";
    }
    if (draft === "announced" && /^["“「]/.test(text)) draft = undefined;
    else if (draft === "open" && (RULE.test(line) || BACK_TO_USER.test(text))) draft = undefined;
    else draft = "open";
    return draft === undefined;
  };
  return message
    .split(/\r?\n/)
    .filter((line) => line.trim() !== "")
    .map((line) => (isOwn(line) ? line : MASK))
    .join("\n");
}

function normalise(sentence: string): string {
  return sentence
    .normalize("NFKC")
    .toLowerCase()
    .replaceAll(/[‘’ʼ]/g, "'")
    .replaceAll(/[*_]/g, "")
    .replaceAll(/§+/g, MASK)
    .replaceAll(/\s+/g, " ")
    .replaceAll(/(?<=\p{Script=Han}) | (?=\p{Script=Han})/gu, "")
    .trim();
}
