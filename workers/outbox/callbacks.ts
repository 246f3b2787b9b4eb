import { Webhook } from "standardwebhooks";
import { guardedRequest } from "../../activities/tools/guarded-http";
import type { Callback } from "../../db/queries/outbox";
import { STOPPED_EARLY } from "../../domain/brakes/stopped-answer";
import { ButlerError, messageOf } from "../../domain/errors";
import type { AddressRules } from "../../domain/settings/web";
import { type Refusal, refusalOf } from "./refusal";

const GONE = 410;

function bodyOf({ state, hasSchema, createdAt }: Callback): string {
  const { output, status } = state;
  const result: unknown =
    hasSchema && output !== null && !output.startsWith(STOPPED_EARLY) ? JSON.parse(output) : null;
  return JSON.stringify({ type: `task.${status}`, timestamp: createdAt, data: { ...state, result } });
}

/** Returns nothing if the receiver took it. A user chose the URL, so the address guard applies. */
export async function postCallback(
  url: string,
  callback: Callback,
  rules: AddressRules,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const body = bodyOf(callback);
  const now = new Date();
  const headers = {
    "content-type": "application/json",
    "webhook-id": callback.id,
    "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
    "webhook-signature": new Webhook(callback.secret).sign(callback.id, now, body),
  };
  try {
    const options = { method: "POST", headers, body, signal, maxRedirects: 0, maxBytes: 1000 };
    const { status, headers: answer } = await guardedRequest(url, options, rules);
    const refusal = refusalOf(status, answer["retry-after"]);
    return refusal && { ...refusal, isFinal: status === GONE };
  } catch (error) {
    const reason = signal.aborted ? "No answer in time." : messageOf(error);
    return { reason, isFinal: error instanceof ButlerError };
  }
}
