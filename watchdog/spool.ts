/** With Postgres down, an outage is announced straight to the channels, and a file in the home remembers when. */
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { recordPastAlert, signatureOf } from "../db/watchdog/alerts";
import type { Alert, Finding } from "../domain/alerts";
import { messageOf } from "../domain/errors";
import { channelsOf, postAlert } from "./channels";
import type { WatchdogDeps } from "./deps";

interface Spooled {
  finding: Finding;
  alert: Alert;
  /** By channel, and for the log. */
  sentAt: Record<string, string>;
}

type Spool = Record<string, Spooled>;
type SpoolDeps = Pick<WatchdogDeps, "settings" | "log">;

const fileOf = ({ settings }: SpoolDeps): string => path.join(settings.env.BUTLER_HOME, "outages.json");

/** A file that is missing or spoilt costs one repeated alert, and must never cost a missed one. */
const read = (deps: SpoolDeps): Promise<Spool> =>
  readFile(fileOf(deps), "utf8")
    .then((text) => JSON.parse(text) as Spool)
    .catch(() => ({}));

async function write(deps: SpoolDeps, spool: Spool): Promise<void> {
  const file = fileOf(deps);
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(`${file}.${process.pid}`, JSON.stringify(spool));
  await rename(`${file}.${process.pid}`, file);
}

export async function announceWithoutPostgres(deps: SpoolDeps, findings: Finding[]): Promise<void> {
  const { settings, log } = deps;
  const spool = await read(deps);
  const now = new Date().toISOString();
  for (const finding of findings) {
    const { kind, message } = finding;
    const { alert, sentAt } = (spool[signatureOf(finding)] ??= {
      finding,
      alert: { id: randomUUID(), kind, message, diagnostics: {}, createdAt: now, resolvedAt: null },
      sentAt: {},
    });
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

/** Once Postgres is back, `/alerts` lists the outage too. */
export async function importSpool(deps: WatchdogDeps): Promise<void> {
  const spooled = Object.values(await read(deps));
  for (const { finding, alert, sentAt } of spooled)
    await recordPastAlert(deps.db, finding, alert, sentAt.log ?? alert.createdAt);
  if (spooled.length > 0) await rm(fileOf(deps), { force: true });
}
