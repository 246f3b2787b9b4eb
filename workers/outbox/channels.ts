/** Where alerts go. A channel's address is a secret, so no error names it. */
import { type Alert, alertText } from "../../domain/contracts/alerts";
import type { WatchdogSettings } from "../../domain/settings/watchdog";

export interface Channel {
  name: string;
  url: string;
  /** `text` is what a person reads, and `fields` what a program does. */
  body(text: string, fields: object): object;
}

export const POST_TIMEOUT_MS = 10_000;

/** Slack reads <!channel> and <@user> even in plain text. */
const escapeForSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export function channelsOf({ webhook, discord, telegram }: WatchdogSettings): Channel[] {
  const channels: Channel[] = [];
  if (webhook)
    channels.push({
      name: "webhook",
      url: webhook,
      body: (text, fields) => ({ ...fields, text: escapeForSlack(text) }),
    });
  if (discord)
    channels.push({
      name: "discord",
      url: discord,
      body: (text) => ({ content: text.slice(0, 2000).toWellFormed(), allowed_mentions: { parse: [] } }),
    });
  if (telegram) {
    const url = `${telegram.apiUrl.replace(/\/$/, "")}/bot${telegram.botToken}/sendMessage`;
    channels.push({
      name: "telegram",
      url,
      body: (text) => ({
        chat_id: telegram.chatId,
        text: text.slice(0, 4096).toWellFormed(),
        link_preview_options: { is_disabled: true },
      }),
    });
  }
  return channels;
}

export interface Refusal {
  reason: string;
  retryAfterMs: number;
}

/** Returns nothing if the channel took it. */
export async function postAlert(channel: Channel, alert: Alert): Promise<Refusal | undefined> {
  try {
    const response = await fetch(channel.url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(channel.body(alertText(alert), alert)),
      signal: AbortSignal.timeout(POST_TIMEOUT_MS),
      // A redirected POST becomes a GET, which would look delivered.
      redirect: "manual",
    });
    await response.body?.cancel();
    return response.ok
      ? undefined
      : {
          reason: `HTTP ${response.status}`,
          retryAfterMs: Number(response.headers.get("retry-after")) * 1000 || 0,
        };
  } catch (error) {
    const { name, cause } = error as { name: string; cause?: { code?: string } };
    return { reason: cause?.code ?? name, retryAfterMs: 0 };
  }
}
