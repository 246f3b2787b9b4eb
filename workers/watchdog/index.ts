/** The watchdog inside a server: its heartbeat, L1, and the Schedules of L2 and L3. */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@temporalio/client";
import { addErrors, expectFirstPasses, markAlive, markStopped } from "../../db/queries/watchdog/processes";
import { WATCHDOG_WORKFLOW } from "../../domain/contracts/workflow";
import { every } from "../every";
import { withinDeadline } from "../reconciler/temporal-calls";
import { saveTemporalSchedule } from "../save-temporal-schedule";
import type { Services } from "../services";
import { heartbeatEveryMs, checkHealth } from "./check-health";
import type { ErrorLog } from "./error-log";

/** Lets what was interrupted resume before it is judged. */
const SETTLE_MS = 30_000;
const STOP_MS = 500;

export function pingTemporal(client: Client): Promise<unknown> {
  return withinDeadline(client, () =>
    client.workflowService.describeNamespace({ namespace: client.options.namespace }),
  );
}

async function scheduleLayers({ db, client, settings }: Services): Promise<void> {
  await expectFirstPasses(db);
  const { taskQueue } = settings.temporal;
  for (const layer of ["l2", "l3"] as const) {
    const everyMs = settings.watchdog[`${layer}Every`];
    const id = `${taskQueue}-watchdog-${layer}`;
    await saveTemporalSchedule(client, {
      scheduleId: id,
      spec: { intervals: [{ every: Math.round(everyMs / 1000) * 1000 }] },
      // The time-out ends a pass that hangs, as no other starts beside it.
      action: {
        type: "startWorkflow",
        workflowType: WATCHDOG_WORKFLOW,
        workflowId: id,
        args: [layer],
        taskQueue,
        workflowRunTimeout: "10m",
      },
      policies: { overlap: "SKIP", catchupWindow: Math.max(everyMs, 10_000) },
    });
  }
}

export async function startWatchdog(
  services: Services,
  roles: string[],
  errors: ErrorLog | undefined,
): Promise<{ stop(): Promise<void> }> {
  const { db, settings, client } = services;
  const log = services.log.child({ loop: "watchdog" });
  const self = { id: randomUUID(), host: hostname(), roles };
  const beatMs = heartbeatEveryMs(settings);
  const stopping = new AbortController();
  const { signal } = stopping;
  await markAlive(db, self);
  if (roles.includes("worker")) await scheduleLayers(services);

  async function beat(): Promise<void> {
    await markAlive(db, self);
    const counts = errors?.take();
    if (counts?.size) await addErrors(db, counts);
  }
  async function watch(): Promise<void> {
    await sleep(Math.min(settings.watchdog.l1Every, SETTLE_MS), undefined, { signal }).catch(() => {});
    await every(settings.watchdog.l1Every, signal, log, () =>
      checkHealth(services, { Temporal: () => pingTemporal(client) }, roles),
    );
  }
  const loops = Promise.all([every(beatMs, signal, log, beat), watch()]);

  return {
    async stop() {
      stopping.abort();
      await Promise.race([
        Promise.all([loops, markStopped(db, self.id).catch(() => {})]),
        sleep(STOP_MS, undefined, { ref: false }),
      ]);
    },
  };
}
