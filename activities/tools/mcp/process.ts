import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { messageOf } from "../../../domain/errors";
import { type ProcessGroup, startProcessGroup } from "../../process-group";
import type { ServerConfig } from "./config";
import { quoteLongNumbers } from "./numbers";

/** A server may send its result twice, as text and as structured content. */
const MAX_MESSAGE_BYTES = 128 * 1024 * 1024;

/**
 * A stdio server in a process group of its own. The client's own transport signals only the process
 * that it started, which is often `npx`, `uvx` or a shell and not the server.
 */
export class ServerProcess implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why it ended, unless Butler closed it. */
  fault?: string;
  group?: ProcessGroup;
  private closing?: Promise<void>;
  /** The start of a message whose end is still to come. */
  private rest = { text: "", bytes: 0 };

  constructor(
    private readonly command: string,
    private readonly config: ServerConfig,
  ) {}

  async start(): Promise<void> {
    const { args = [], cwd, env } = this.config;
    const options = { cwd, env: { ...getDefaultEnvironment(), ...env } };
    this.group = await startProcessGroup(this.command, args, options).catch(
      (error: NodeJS.ErrnoException) => {
        throw error.code === "ENOENT" ? new Error(`The command ${this.command} was not found.`) : error;
      },
    );
    // It was closed before there was a process to stop.
    if (this.closing) return this.group.stop("SIGKILL");
    this.group.child.stdout.setEncoding("utf8").on("data", (chunk: string) => this.read(chunk));
    this.group.child.once("exit", (code, signal) => {
      if (!this.closing) this.fault = `It ended with ${signal ?? `exit code ${code}`}.`;
      void this.close();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.group?.child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.closing ??= Promise.resolve(this.group?.stop("close stdin", "SIGTERM", "SIGKILL")).then(() =>
      this.onclose?.(),
    );
    return this.closing;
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
    this.group?.child.stdout.destroy();
    void this.close();
  }
}
