/** Turns the journal into what a model is sent. Within a task, that only ever grows. */
import { type Entry, nextMove } from "./journal";
import type { Message, ModelRequest } from "./model";
import { clip, estimateTokens } from "./text";

/** The most that a model is shown of one tool result or report. The journal keeps it whole. */
export const MAX_RESULT_CHARS = 100_000;
/** The most that it is shown of one earlier message, and of all of them, newest first. */
export const MAX_EARLIER_MESSAGE_CHARS = 30_000;
export const MAX_EARLIER_CHARS = 150_000;

export interface EarlierMessage {
  role: "user" | "assistant";
  text: string;
}

export interface Mail {
  /** Null for the watchdog. */
  from: string | null;
  assistant: string | null;
  /** How the sender ended, if this is its final report. */
  ending: string | null;
  body: string;
}

export function renderMail({ from, assistant, ending, body }: Mail): string {
  if (from === null) return `[message from the watchdog]\n${body}`;
  const label = ending
    ? `report from ${from} (${assistant}), ${ending}`
    : `message from ${from} (${assistant})`;
  return `[${label}]\n${clip(body, MAX_RESULT_CHARS)}`;
}

/** The date goes with the new message, not into the system prompt, whose cache it would break. */
export function openingMessage(request: string, at: Date, timeZone: string): string {
  // Swedish dates are written as ISO 8601 has them.
  const time = at.toLocaleString("sv-SE", { timeZone }).slice(0, 16);
  return `[Now: ${time}, ${at.toLocaleDateString("en", { timeZone, weekday: "long" })}, time zone ${timeZone}]\n\n${request}`;
}

/** What an agent is told just before its next model call. */
export function newInput(entries: Entry[], opening: string, mail: Mail[]): string[] {
  const last = entries.at(-1);
  const move = last?.kind === "model" ? nextMove(last.output) : undefined;
  return [
    ...(last ? [] : [opening]),
    ...(move?.kind === "again" && move.notice ? [move.notice] : []),
    ...mail.map(renderMail),
  ];
}

const said = (text: string): Message => ({ role: "user", text });

function toMessages(entry: Entry, keepOpaque: boolean): Message[] {
  switch (entry.kind) {
    case "model": {
      const { text, toolCalls, opaque } = entry.output;
      return [
        ...entry.input.map(said),
        { role: "assistant", text, toolCalls, opaque: keepOpaque ? opaque : undefined },
      ];
    }
    case "tool":
      return [
        {
          role: "tool",
          callId: entry.input.id,
          text: clip(entry.output.text, MAX_RESULT_CHARS),
          isError: entry.output.isError,
        },
      ];
    case "mail":
      return [said(entry.output.text)];
    case "stop":
      return [];
  }
}

export interface TranscriptParts {
  earlier: EarlierMessage[];
  entries: Entry[];
  input: string[];
  withoutOpaque: boolean;
}

export function buildTranscript({ earlier, entries, input, withoutOpaque }: TranscriptParts): Message[] {
  const opaqueFrom = withoutOpaque ? Infinity : (entries.findLast((entry) => entry.withoutOpaque)?.step ?? 0);
  // Providers want the user to speak first, and the cut of a long history may fall anywhere.
  const start = earlier.findIndex(({ role }) => role === "user");
  return [
    ...earlier.slice(start < 0 ? earlier.length : start).map(({ role, text }): Message => {
      const shown = clip(text, MAX_EARLIER_MESSAGE_CHARS);
      return role === "user" ? said(shown) : { role, text: shown, toolCalls: [] };
    }),
    ...entries.flatMap((entry) => toMessages(entry, entry.step >= opaqueFrom)),
    ...input.map(said),
  ];
}

/** The larger of our own count and the provider's last count plus what has been added since. */
export function estimateInputTokens(
  request: Pick<ModelRequest, "system" | "tools" | "messages">,
  entries: Entry[],
): number {
  const count = (value: unknown): number => estimateTokens(JSON.stringify(value));
  const counted = entries.findLast((entry) => entry.kind === "model")?.output.contextTokens ?? 0;
  const since = request.messages.slice(
    request.messages.findLastIndex(({ role }) => role === "assistant") + 1,
  );
  const visible = request.messages.map((message) => ({ ...message, opaque: undefined }));
  return Math.max(count([request.system, request.tools, visible]), counted + count(since));
}
