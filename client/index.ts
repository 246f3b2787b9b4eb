/** A small typed client of the REST API. */
import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Assistant } from "../domain/agent/assistants";
import type { AssistantBody, AssistantChange } from "../domain/contracts/assistants";
import type { TaskEvent } from "../domain/contracts/events";
import type { Answer, NewTask, Task, TaskStatus } from "../domain/contracts/tasks";
import type { BallotFile } from "../domain/council/rules";
import type { Council, NewCouncil } from "../domain/council/schema";
import { type ErrorCode, passesSoon } from "../domain/error-codes";
import { ButlerError } from "../domain/errors";
import type { ModelSettings } from "../domain/models/model";
import type { RouteBody, StoredRoute } from "../domain/models/routing";
import type { FieldError } from "../domain/validation";

export type { Answer, ModelSettings, NewTask, Task, TaskEvent, TaskStatus };

const RECONNECT_MS = 500;

export interface FollowOptions {
  /** Resumes after this event. */
  afterId?: number;
  /** How long the server may be away before the iteration throws. */
  patienceMs?: number;
  signal?: AbortSignal;
  /** Told when the connection is made, and when it is lost. */
  onConnection?: (isUp: boolean) => void;
}

export interface ClientOptions {
  url?: string;
  apiKey?: string;
}

/** A problem document, or with status 0, no answer at all. */
export class ApiError extends ButlerError {
  override readonly name = "ApiError";
  readonly status: number;
  readonly errors: FieldError[];

  constructor(
    problem: { status: number; code: string; detail: string; errors?: FieldError[] },
    options?: ErrorOptions,
  ) {
    super(problem.code as ErrorCode, problem.detail, options);
    this.status = problem.status;
    this.errors = problem.errors ?? [];
  }
}

export class ButlerClient {
  private readonly url: string;
  private readonly apiKey: string | undefined;

  constructor({ url = "http://127.0.0.1:3000", apiKey }: ClientOptions = {}) {
    this.url = url.replace(/\/+$/, "");
    this.apiKey = apiKey;
  }

  startTask(task: NewTask, { idempotencyKey }: { idempotencyKey?: string } = {}): Promise<Task> {
    return this.request("POST", "/tasks", task, idempotencyKey ? { "idempotency-key": idempotencyKey } : {});
  }

  /** With `wait`, it answers as soon as the task ends or waits for a person, and after that many seconds at the latest. */
  getTask(id: string, { wait = 0 }: { wait?: number } = {}): Promise<Task> {
    return this.request("GET", `${taskPath(id)}?wait=${wait}`);
  }

  answer(id: string, answer: Answer): Promise<Task> {
    return this.request("POST", `${taskPath(id)}/answers`, answer);
  }

  cancel(id: string): Promise<Task> {
    return this.request("POST", `${taskPath(id)}/cancel`, {});
  }

  replay(id: string, options: { model?: string } = {}): Promise<Task> {
    return this.request("POST", `${taskPath(id)}/replay`, options);
  }

  /** Replaces the route that the same owner has for the same tier or assistant. */
  setRoute(route: RouteBody): Promise<StoredRoute> {
    return this.request("POST", "/routes", route);
  }

  addAssistant(assistant: AssistantBody): Promise<Assistant> {
    return this.request("POST", "/assistants", assistant);
  }

  changeAssistant(name: string, change: AssistantChange): Promise<Assistant> {
    return this.request("PATCH", `/assistants/${encodeURIComponent(name)}`, change);
  }

  /** The council has its task's id. */
  startCouncil(council: NewCouncil): Promise<Task> {
    return this.request("POST", "/councils", council);
  }

  getCouncil(id: string): Promise<Council> {
    return this.request("GET", councilPath(id));
  }

  getBallots(id: string): Promise<BallotFile> {
    return this.request("GET", `${councilPath(id)}/ballots`);
  }

  async getDocument(id: string, name: string): Promise<string> {
    return (await this.fetch(`${councilPath(id)}/documents/${encodeURIComponent(name)}`, {})).text();
  }

  /** Each stored event once, in order, until the task has ended. A lost connection is resumed. */
  async *events(
    id: string,
    { afterId = 0, patienceMs = 60_000, signal, onConnection }: FollowOptions = {},
  ): AsyncGenerator<TaskEvent> {
    let lastId = afterId;
    for (let lostAt: number | undefined; ;) {
      try {
        const response = await this.fetch(`${taskPath(id)}/events`, {
          headers: { "last-event-id": String(lastId) },
          signal,
        });
        onConnection?.(true);
        if (response.status === 204 || !response.body) return;
        lostAt = undefined;
        for await (const event of readEvents(response.body)) {
          lastId = event.id;
          yield event;
        }
      } catch (error) {
        lostAt ??= Date.now();
        const isRefusal = error instanceof ButlerError && !passesSoon(error.code);
        if (isRefusal || signal?.aborted || Date.now() - lostAt >= patienceMs) throw error;
        onConnection?.(false);
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
  }

  /** Any route that takes and gives JSON. */
  async request<Result>(
    method: string,
    path: string,
    body?: unknown,
    headers: Record<string, string> = {},
  ): Promise<Result> {
    const response = await this.fetch(path, {
      method,
      headers: { "content-type": "application/json", ...headers },
      body: JSON.stringify(body),
    });
    return (response.status === 204 ? undefined : await response.json()) as Result;
  }

  /** For uploads and downloads. It throws an `ApiError` for anything but a 2xx. */
  async fetch(path: string, init: RequestInit = {}): Promise<Response> {
    const headers = new Headers(init.headers);
    if (this.apiKey) headers.set("authorization", `Bearer ${this.apiKey}`);
    const response = await fetch(`${this.url}${path}`, { ...init, headers }).catch((cause: unknown) => {
      init.signal?.throwIfAborted();
      const detail = `No Butler answers at ${this.url || "this address"}. Start one with \`butler start\`.`;
      throw new ApiError({ status: 0, code: "no_server", detail }, { cause });
    });
    if (response.ok) return response;
    const problem = (await response.json().catch(() => ({}))) as object;
    throw new ApiError({
      code: "no_server",
      detail: `${this.url} answered ${response.status}, and not as Butler does.`,
      ...problem,
      status: response.status,
    });
  }
}

/** With a reader, as Safari can't iterate over a stream. */
async function* readEvents(body: NonNullable<Response["body"]>): AsyncGenerator<TaskEvent> {
  const reader = body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read())
      yield JSON.parse(next.value.data) as TaskEvent;
  } finally {
    // A caller that leaves its loop early must not leave the connection open.
    await reader.cancel().catch(() => {});
  }
}

const councilPath = (id: string): string => `/councils/${encodeURIComponent(id)}`;
const taskPath = (id: string): string => `/tasks/${encodeURIComponent(id)}`;
