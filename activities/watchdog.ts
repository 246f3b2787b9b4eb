import { ApplicationFailure } from "@temporalio/common";
import { messageOf } from "../domain/errors";
import { withHeartbeat } from "./boundary";
import type { Deps } from "./deps";

export async function runWatchdog(deps: Deps, layer: "l2" | "l3"): Promise<string> {
  try {
    return await withHeartbeat(() => deps.runLayer(layer));
  } catch (error) {
    // The next pass is the retry, and L1 notices if none succeeds.
    deps.log.warn({ layer, error: messageOf(error) }, "A pass of the watchdog failed");
    throw ApplicationFailure.create({ message: messageOf(error), nonRetryable: true, category: "BENIGN" });
  }
}
