import type { Logger } from "pino";
import { messageOf } from "../domain/errors";

/** Stops what was started, in reverse order, once. */
export class Cleanups {
  private readonly steps: (() => Promise<unknown>)[] = [];
  private running: Promise<void> | undefined;

  constructor(private readonly log: Logger) {}

  add(step: () => Promise<unknown>): void {
    this.steps.push(step);
  }

  own<Part extends { stop(): Promise<void> }>(part: Part): Part {
    this.add(() => part.stop());
    return part;
  }

  run(): Promise<void> {
    return (this.running ??= this.runAll());
  }

  private async runAll(): Promise<void> {
    for (const step of this.steps.toReversed()) {
      await step().catch((error: unknown) =>
        this.log.warn({ error: messageOf(error) }, "A part of the server did not stop cleanly"),
      );
    }
  }
}
