/** With Postgres down, an outage is announced straight to the channels, and a file in the home remembers when. */
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { z } from "zod";
import { recordPastAlert, signatureOf } from "../../db/queries/watchdog/alerts";
import { alert as alertSchema, type Finding } from "../../domain/contracts/alerts";
import { messageOf } from "../../domain/errors";
import { channelsOf, postAlert } from "../outbox/channels";
import type { WatchdogDeps } from "./deps";

const spoolFile = z.record(
  z.string(),
  z.object({
    subject: z.string(),
    alert: alertSchema,
    /** By channel, and for the log. */
    sentAt: z.record(z.string(), z.iso.datetime()),
  }),
);

type Spool = z.infer<typeof spoolFile>;
type SpoolDeps = Pick<WatchdogDeps, "settings" | "log">;

const fileOf = ({ settings }: SpoolDeps): string => path.join(settings.env.BUTLER_HOME, "outages.json");

/** A file that is missing or spoilt costs one repeated alert, and must never cost a missed one. */
const read = (deps: SpoolDeps): Promise<Spool> =>
  readFile(fileOf(deps), "utf8")
    .then((text) => spoolFile.parse(JSON.parse(text)))
    .catch(() => ({}));

async function write(deps: SpoolDeps, spool: Spool): Promise<void> {
  const file = fileOf(deps);
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(`${file}.${process.pid}`, JSON.stringify(spool));
  await rename(`${file}.${process.pid}`, file);
}

/** `findings` is all that is down now. */
export async function announceWithoutPostgres(deps: SpoolDeps, findings: Finding[]): Promise<void> {
  const { settings, log } = deps;
  const spool = await read(deps);
  const now = new Date().toISOString();
  if (findings.length === 0 && Object.keys(spool).length === 0) return;
  const found = findings.map(signatureOf);
  for (const [signature, { alert }] of Object.entries(spool))
    if (!found.includes(signature)) alert.resolvedAt ??= now;
  for (const finding of findings) {
    const { kind, subject, message } = finding;
    const { alert: earlier, sentAt = {} } = spool[signatureOf(finding)] ?? {};
    const { id, createdAt } = earlier && !earlier.resolvedAt ? earlier : { id: randomUUID(), createdAt: now };
    const alert = { id, kind, message, diagnostics: {}, createdAt, resolvedAt: null };
    spool[signatureOf(finding)] = { subject, alert, sentAt };
    const isDue = (name: string): boolean =>
      !(Date.now() - Date.parse(sentAt[name] ?? "") < settings.watchdog.dedupeFor);
    if (isDue("log")) {
      log.warn({ alert: kind, alertId: alert.id }, message);
      sentAt.log = now;
    }
    for (const channel of channelsOf(settings.watchdog).filter(({ name }) => isDue(name))) {
      const refusal = await postAlert(channel, alert);
      if (refusal)
        log.warn({ channel: channel.name, error: refusal.reason }, "An alert could not be delivered");
      else sentAt[channel.name] = now;
    }
  }
  await write(deps, spool).catch((error: unknown) =>
    log.warn({ error: messageOf(error) }, "Can't note the outage, so it will be announced at each pass"),
  );
}

/** Once Postgres is back, `/alerts` lists the outage too, and a channel that missed it is tried again. */
export async function importSpool(deps: WatchdogDeps): Promise<void> {
  const spooled = Object.values(await read(deps));
  const channels = channelsOf(deps.settings.watchdog).map(({ name }) => name);
  for (const { subject, alert, sentAt } of spooled) {
    const missed = channels.filter((name) => !sentAt[name]);
    await recordPastAlert(
      deps.db,
      { kind: alert.kind, subject },
      alert,
      sentAt.log ?? alert.createdAt,
      missed,
    );
  }
  if (spooled.length > 0) await rm(fileOf(deps), { force: true });
}
