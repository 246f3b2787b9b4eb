import { EventSourceParserStream } from "eventsource-parser/stream";
import type { Task } from "../../domain/contracts/tasks";

/** Plain HTTP, as any user's program would send it. */
export function apiAt(getUrl: () => string, defaults: Record<string, string> = {}) {
  async function request(method: string, path: string, body?: unknown, headers = {}) {
    const response = await fetch(getUrl() + path, {
      method,
      headers: { "content-type": "application/json", ...defaults, ...headers },
      ...(body === undefined ? {} : { body: typeof body === "string" ? body : JSON.stringify(body) }),
    });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }
  async function ok(method: string, path: string, body?: unknown) {
    const response = await request(method, path, body);
    if (response.status >= 300) throw new Error(`${method} ${path}: ${JSON.stringify(response.body)}`);
    return response.body;
  }
  const toBody = (task: string | object) => (typeof task === "string" ? { input: task } : task);

  /** One connection, with no resume. */
  async function* events(id: string, lastId?: number) {
    const headers = lastId === undefined ? defaults : { ...defaults, "last-event-id": String(lastId) };
    const { body } = await fetch(`${getUrl()}/tasks/${id}/events`, { headers });
    if (!body) return;
    for await (const frame of body
      .pipeThrough(new TextDecoderStream())
      .pipeThrough(new EventSourceParserStream())) {
      yield { ...JSON.parse(frame.data), frame: { id: frame.id, event: frame.event } };
    }
  }

  return {
    request,
    get: (path: string) => ok("GET", path),
    post: (path: string, body: unknown = {}) => ok("POST", path, body),
    start: (task: string | object): Promise<Task> => ok("POST", "/tasks", toBody(task)),
    /** Until it ends or waits for a person. */
    run: (task: string | object): Promise<Task> => ok("POST", "/tasks?wait=50", toBody(task)),
    settled: (id: string): Promise<Task> => ok("GET", `/tasks/${id}?wait=50`),
    steps: async (id: string) => (await ok("GET", `/tasks/${id}/steps?limit=1000`)).items,
    audit: (id: string) => ok("GET", `/tasks/${id}/audit`),
    refusals: async (id: string) =>
      (await ok("GET", `/tasks/${id}/audit`)).decisions.filter((d) => !d.allowed).map((d) => d.brake),
    events,
    async allEvents(id: string, lastId?: number) {
      const all: any[] = [];
      for await (const event of events(id, lastId)) all.push(event);
      return all;
    },
  };
}
