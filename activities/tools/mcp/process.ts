import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../../domain/errors";
import type { ServerConfig } from "./config";
import { quoteLongNumbers } from "./numbers";

/** A server may send its result twice, as text and as structured content. */
const MAX_MESSAGE_BYTES = 128 * 1024 * 1024;
const GRACE_MS = 1000;

/**
 * A stdio server in a process group of its own. The client's own transport signals only the process
 * that it started, which is often `npx`, `uvx` or a shell and not the server.
 */
export class ServerProcess implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Set once it has ended by its own fault. */
  fault?: string;
  stderrTail = "";
  private child?: ChildProcessWithoutNullStreams;
  private ended: Promise<unknown> = Promise.resolve();
  private closing?: Promise<void>;
  /** The start of a message whose end is still to come. */
  private rest = { text: "", bytes: 0 };

  constructor(
    private readonly command: string,
    private readonly config: ServerConfig,
  ) {}

  async start(): Promise<void> {
    const { args = [], cwd, env } = this.config;
    const child = spawn(this.command, args, {
      cwd,
      env: { ...getDefaultEnvironment(), ...env },
      detached: true,
    });
    this.child = child;
    this.ended = new Promise((resolve) => child.once("close", resolve));
    // A broken pipe is followed by the exit, which says more.
    child.stdin.on("error", () => {});
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => this.read(chunk));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderrTail = (this.stderrTail + text).slice(-4000);
    });
    child.once("exit", (code, signal) => {
      if (!this.closing) this.fault = `It ended with ${signal ?? `exit code ${code}`}.`;
      void this.close();
    });
    await once(child, "spawn").catch((error: NodeJS.ErrnoException) => {
      throw error.code === "ENOENT" ? new Error(`The command ${this.command} was not found.`) : error;
    });
  }

  send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin.write(serializeMessage(message));
    return Promise.resolve();
  }

  close(): Promise<void> {
    return (this.closing ??= this.end());
  }

  private async end(): Promise<void> {
    this.child?.stdin.end();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      await this.awaitEnd();
      try {
        if (this.child?.pid) process.kill(-this.child.pid, signal);
      } catch {
        break; // The group is empty.
      }
    }
    await this.awaitEnd();
    this.onclose?.();
  }

  private awaitEnd(): Promise<unknown> {
    return Promise.race([this.ended, sleep(GRACE_MS, undefined, { ref: false })]);
  }

  private read(chunk: string): void {
    const lines = chunk.split("\n");
    const last = lines.pop() ?? "";
    for (const line of lines) {
      const whole = this.rest.text + line;
      this.rest = { text: "", bytes: 0 };
      try {
        this.onmessage?.(deserializeMessage(quoteLongNumbers(whole)));
      } catch (error) {
        this.onerror?.(new Error(messageOf(error)));
      }
    }
    this.rest.text += last;
    this.rest.bytes += Buffer.byteLength(last);
    if (this.rest.bytes <= MAX_MESSAGE_BYTES) return;
    this.fault = `It sent a message of over ${MAX_MESSAGE_BYTES / 1024 / 1024} MiB.`;
    this.child?.stdout.destroy();
    void this.close();
  }
}
