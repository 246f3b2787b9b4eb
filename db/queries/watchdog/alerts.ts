import { createHash } from "node:crypto";
import type { Alert, AlertKind, Diagnostics, Finding } from "../../../domain/contracts/alerts";
import type { Page, PageQuery } from "../../../domain/contracts/tasks";
import { plain } from "../../../domain/text";
import { type Db, json, one, type Queryable } from "../../pool";
import { toPage } from "../paging";

export function signatureOf({ kind, subject }: Pick<Finding, "kind" | "subject">): string {
  return createHash("sha1").update(`${kind}\n${subject}`).digest("hex");
}

const ALERT = `a.id, a.kind, a.message, (select session_id from tasks where id = a.task_id) as "sessionId", a.task_id as "taskId",
  a.diagnostics, a.created_at as "createdAt", a.resolved_at as "resolvedAt"`;

const withoutNulls = <Row extends Alert>(row: Row): Row => ({
  ...row,
  sessionId: row.sessionId ?? undefined,
  taskId: row.taskId ?? undefined,
});

interface Known {
  signature: string;
  id: string;
  isOpen: boolean;
  isRecent: boolean;
  announcedAt: string;
}

function listKnown(db: Queryable, signatures: string[], dedupeMs: number): Promise<Known[]> {
  return db.query(
    `select distinct on (signature) signature, id, resolved_at is null as "isOpen", announced_at as "announcedAt",
       announced_at > now() - $2 * interval '1 ms' as "isRecent"
     from alerts where signature = any ($1) order by signature, seq desc`,
    [signatures, dedupeMs],
  );
}

const isNews = (finding: Finding, known: Known | undefined): boolean =>
  !known || (finding.isLasting && !(known.isOpen && known.isRecent));

/** Leaves out what has been said already, in one query. */
export async function selectNews(db: Queryable, findings: Finding[], dedupeMs: number): Promise<Finding[]> {
  const known = new Map(
    (await listKnown(db, findings.map(signatureOf), dedupeMs)).map((row) => [row.signature, row]),
  );
  return findings.filter((finding) => isNews(finding, known.get(signatureOf(finding))));
}

export interface Announcement {
  finding: Finding;
  diagnostics: Diagnostics;
  dedupeMs: number;
  channels: string[];
}

/** Returns the alert if this call announced it. Of several servers that see the same thing, one does. */
export function announce(
  db: Db,
  { finding, diagnostics, dedupeMs, channels }: Announcement,
): Promise<Alert | undefined> {
  const signature = signatureOf(finding);
  return db.transaction(async (tx) => {
    await tx.query("select pg_advisory_xact_lock(hashtext($1))", [signature]);
    const [known] = await listKnown(tx, [signature], dedupeMs);
    if (!isNews(finding, known)) return undefined;
    // A fault that comes and goes gets a row each time, and still only one message in `dedupeFor`.
    const alert = await one<Alert>(
      tx,
      `insert into alerts as a (id, kind, subject, signature, message, task_id, diagnostics, announced_at)
       values (coalesce($1, gen_random_uuid()), $2, $3, $4, $5, $6, $7, coalesce($8, now()))
       on conflict (id) do update set message = excluded.message, diagnostics = excluded.diagnostics, announced_at = now()
       returning ${ALERT}`,
      [
        known?.isOpen ? known.id : null,
        finding.kind,
        finding.subject,
        signature,
        plain(finding.message),
        finding.taskId,
        json(diagnostics),
        known?.isRecent ? known.announcedAt : null,
      ],
    );
    if (known?.isRecent) return undefined;
    await tx.query(
      "insert into alert_deliveries (alert_id, channel) select $1, unnest($2::text[]) on conflict do nothing",
      [alert.id, channels],
    );
    return withoutNulls(alert);
  });
}

/** Resolves the open alerts of these kinds that are no longer found. */
export async function resolveOthers(db: Queryable, kinds: AlertKind[], found: Finding[]): Promise<void> {
  await db.query(
    `update alerts set resolved_at = now()
     where resolved_at is null and kind = any ($1) and signature not in (select unnest($2::text[]))`,
    [kinds, found.map(signatureOf)],
  );
  // Another server's pass, begun a moment before the trouble, may have resolved one that is never announced again.
  await db.query(
    "update alerts set resolved_at = null where signature = any ($1) and resolved_at is not null",
    [found.filter(({ isLasting }) => !isLasting).map(signatureOf)],
  );
}

/** An outage of Postgres itself, which was announced without it, except to `missedChannels`. */
export async function recordPastAlert(
  db: Queryable,
  finding: Pick<Finding, "kind" | "subject">,
  alert: Alert,
  announcedAt: string,
  missedChannels: string[],
): Promise<void> {
  await db.query(
    `with added as (
       insert into alerts (id, kind, subject, signature, message, diagnostics, created_at, announced_at)
       values ($1, $2, $3, $4, $5, '{}', $6, $7) on conflict do nothing returning id
     )
     insert into alert_deliveries (alert_id, channel) select id, unnest($8::text[]) from added`,
    [
      alert.id,
      finding.kind,
      finding.subject,
      signatureOf(finding),
      plain(alert.message),
      alert.createdAt,
      announcedAt,
      missedChannels,
    ],
  );
}

export interface AlertFilter extends PageQuery {
  kind?: AlertKind;
  open?: boolean;
  /** Only the alerts about this user's tasks. */
  userId?: string;
}

/** Newest first. */
export async function listAlerts(
  db: Queryable,
  { kind, open, userId, cursor, limit }: AlertFilter,
): Promise<Page<Alert>> {
  const rows = await db.query<Alert & { seq: number }>(
    `select a.seq, ${ALERT} from alerts a
     where ($1::text is null or a.kind = $1) and ($2::boolean is null or (a.resolved_at is null) = $2) and ($3::bigint is null or a.seq < $3)
       and ($5::uuid is null or exists (select from tasks where id = a.task_id and user_id = $5))
     order by a.seq desc limit $4`,
    [kind, open, cursor, limit + 1, userId],
  );
  return toPage(rows.map(withoutNulls), limit);
}

export interface Delivery extends Alert {
  channel: string;
  failures: number;
}

/** Takes the oldest due delivery for `holdMs`, after which another server would try it. */
export async function claimDelivery(
  db: Queryable,
  channel: string,
  onlyUrgent: boolean,
  holdMs: number,
): Promise<Delivery | undefined> {
  const rows = await db.query<Delivery>(
    `update alert_deliveries d set due_at = now() + $3 * interval '1 ms' from alerts a
     where a.id = d.alert_id and d.channel = $1 and d.alert_id = (
       select alert_id from alert_deliveries due join alerts on id = alert_id
       where channel = $1 and due_at <= now() and (kind in ('service_down', 'schedule_result') or not $2) order by seq limit 1 for update of due skip locked
     ) returning ${ALERT}, d.channel, d.failures`,
    [channel, onlyUrgent, holdMs],
  );
  return rows.map(withoutNulls)[0];
}

/** With `retryInMs` it is tried again; without, it is done. */
export async function endDelivery(
  db: Queryable,
  { id, channel }: Delivery,
  retryInMs?: number,
): Promise<void> {
  await (retryInMs === undefined
    ? db.query("delete from alert_deliveries where alert_id = $1 and channel = $2", [id, channel])
    : db.query(
        "update alert_deliveries set failures = failures + 1, due_at = now() + $3 * interval '1 ms' where alert_id = $1 and channel = $2",
        [id, channel, retryInMs],
      ));
}
