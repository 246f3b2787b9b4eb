/** Where alerts go. A channel's address is a secret, so no error names it. */
import { type Alert, alertText } from "../../domain/contracts/alerts";
import type { WatchdogSettings } from "../../domain/settings/watchdog";
import { type Refusal, refusalOf } from "./refusal";

interface Channel {
  url: string;
  /** `text` is what a person reads, and `fields` what a program does. */
  body(text: string, fields: object): object;
}

/** Slack reads <!channel> and <@user> even in plain text. */
const escapeForSlack = (text: string): string =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function channelsOf({ webhook, discord, telegram }: WatchdogSettings): Record<string, Channel> {
  const channels: Record<string, Channel> = {};
  if (webhook)
    channels.webhook = { url: webhook, body: (text, fields) => ({ ...fields, text: escapeForSlack(text) }) };
  if (discord)
    channels.discord = {
      url: discord,
      body: (text) => ({ content: text.slice(0, 2000).toWellFormed(), allowed_mentions: { parse: [] } }),
    };
  if (telegram)
    channels.telegram = {
      url: `${telegram.apiUrl.replace(/\/$/, "")}/bot${telegram.botToken}/sendMessage`,
      body: (text) => ({
        chat_id: telegram.chatId,
        text: text.slice(0, 4096).toWellFormed(),
        link_preview_options: { is_disabled: true },
      }),
    };
  return channels;
}

export const channelNamesOf = (settings: WatchdogSettings): string[] => Object.keys(channelsOf(settings));

/** Returns nothing if the channel took it. The operator chose the URL, so it may be private, and the proxy applies. */
export async function postAlert(
  settings: WatchdogSettings,
  channelName: string,
  alert: Alert,
  signal: AbortSignal,
): Promise<Refusal | undefined> {
  const channel = channelsOf(settings)[channelName];
  if (!channel) return { reason: "The channel is not set." };
  try {
    const response = await fetch(channel.url, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(channel.body(alertText(alert), alert)),
      signal,
      // A redirected POST becomes a GET, which would look delivered.
      redirect: "manual",
    });
    await response.body?.cancel();
    return refusalOf(response.status, response.headers.get("retry-after"));
  } catch (error) {
    const { name, cause } = error as { name: string; cause?: { code?: string } };
    return { reason: cause?.code ?? name };
  }
}
