import { setTimeout as sleep } from "node:timers/promises";

const BATCH_MS = 100;

/** Stores text as it is written: the first words at once, then one write at a time, ten a second at most. */
export class TextStream {
  private unsent = "";
  private offset = 0;
  private sending: Promise<void> | undefined;
  private readonly ended = new AbortController();

  constructor(private readonly store: (offset: number, text: string) => Promise<void>) {}

  write(text: string): void {
    this.unsent += text;
    if (this.sending || !this.unsent) return;
    this.sending = this.send();
    // `end` reports a failure; until then it must not count as unhandled.
    this.sending.catch(() => {});
  }

  /** Resolves when all text is stored. */
  async end(): Promise<void> {
    this.ended.abort();
    await this.sending;
  }

  private async send(): Promise<void> {
    while (this.unsent) {
      const text = this.unsent;
      this.unsent = "";
      await this.store(this.offset, text);
      this.offset += text.length;
      await sleep(BATCH_MS, undefined, { signal: this.ended.signal }).catch(() => {});
    }
    this.sending = undefined;
  }
}
