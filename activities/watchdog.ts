import { ApplicationFailure } from "@temporalio/common";
import { messageOf } from "../domain/errors";
import { runL2 } from "../watchdog/l2";
import { runL3 } from "../watchdog/l3";
import { withHeartbeat } from "./boundary";
import type { Deps } from "./deps";

export async function runWatchdog({ watchdog, log }: Deps, layer: "l2" | "l3"): Promise<string> {
  try {
    return await withHeartbeat(() => (layer === "l2" ? runL2 : runL3)(watchdog));
  } catch (error) {
    // The next pass is the retry, and L1 notices if none succeeds.
    log.warn({ layer, error: messageOf(error) }, "A pass of the watchdog failed");
    throw ApplicationFailure.create({ message: messageOf(error), nonRetryable: true, category: "BENIGN" });
  }
}
