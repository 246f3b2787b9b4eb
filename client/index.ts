/** A small typed client of the REST API. */
import { EventSourceParserStream } from "eventsource-parser/stream";
import { ButlerError } from "../domain/errors";
import type { TaskEvent } from "../domain/events";
import type { Answer, NewTask, Page, Task, TaskStatus } from "../domain/tasks";

const RECONNECT_MS = 500;

export interface FollowOptions {
  /** Resumes after this event. */
  afterId?: number;
  /** How long the server may be away before the iteration throws. */
  patienceMs?: number;
  signal?: AbortSignal;
}

export class ButlerClient {
  constructor(
    private readonly url: string,
    private readonly apiKey?: string,
  ) {}

  startTask(task: NewTask): Promise<Task> {
    return this.json("POST", "/tasks", task);
  }

  getTask(id: string): Promise<Task> {
    return this.json("GET", taskPath(id));
  }

  listTasks(status: TaskStatus): Promise<Page<Task>> {
    return this.json("GET", `/tasks?status=${status}`);
  }

  answer(id: string, answer: Answer): Promise<Task> {
    return this.json("POST", `${taskPath(id)}/answers`, answer);
  }

  cancel(id: string): Promise<Task> {
    return this.json("POST", `${taskPath(id)}/cancel`, {});
  }

  /** Each stored event once, in order, until the task has ended. A lost connection is resumed. */
  async *events(
    id: string,
    { afterId = 0, patienceMs = 60_000, signal }: FollowOptions = {},
  ): AsyncGenerator<TaskEvent> {
    let lastId = afterId;
    for (let lostAt: number | undefined; ;) {
      try {
        const response = await this.send(`${taskPath(id)}/events`, {
          headers: { "last-event-id": String(lastId) },
          signal,
        });
        if (response.status === 204 || !response.body) return;
        lostAt = undefined;
        for await (const { data } of response.body
          .pipeThrough(new TextDecoderStream())
          .pipeThrough(new EventSourceParserStream())) {
          const event = JSON.parse(data) as TaskEvent;
          lastId = event.id;
          yield event;
        }
      } catch (error) {
        lostAt ??= Date.now();
        const isRefusal = error instanceof ButlerError && !PASSING.has(error.code);
        if (isRefusal || signal?.aborted || Date.now() - lostAt >= patienceMs) throw error;
        await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
      }
    }
  }

  private async json<Result>(method: string, path: string, body?: object): Promise<Result> {
    const response = await this.send(path, {
      method,
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    return (await response.json()) as Result;
  }

  private async send(path: string, init: RequestInit): Promise<Response> {
    const headers = new Headers(init.headers);
    if (this.apiKey) headers.set("authorization", `Bearer ${this.apiKey}`);
    const response = await fetch(`${this.url}${path}`, { ...init, headers }).catch((error: unknown) => {
      throw new ButlerError(
        "no_server",
        `No Butler answers at ${this.url}. Start one with \`butler start\`.`,
        { cause: error },
      );
    });
    if (response.ok) return response;
    const problem = (await response.json().catch(() => ({}))) as { code?: string; detail?: string };
    throw new ButlerError(
      problem.code ?? "no_server",
      problem.detail ?? `${this.url} answered ${response.status}, and not as Butler does.`,
    );
  }
}

const PASSING = new Set(["no_server", "starting", "database_unavailable"]);

const taskPath = (id: string): string => `/tasks/${encodeURIComponent(id)}`;
