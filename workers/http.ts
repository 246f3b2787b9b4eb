import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { ButlerError, messageOf } from "../domain/errors";

export interface HttpServer {
  url: string;
  serve(app: RequestListener): void;
  stop(): Promise<void>;
}

const DRAIN_MS = 1000;

const starting: RequestListener = (_request, response) => {
  const problem = {
    type: "about:blank",
    title: "Service Unavailable",
    status: 503,
    code: "starting",
    detail: "Butler is starting.",
  };
  response
    .writeHead(503, { "content-type": "application/problem+json", "retry-after": "1" })
    .end(JSON.stringify(problem));
};

/** Takes the port at once, so that one in use stops the start before anything slow has begun. */
export async function listen(host: string, port: number): Promise<HttpServer> {
  let app = starting;
  const server = createServer((request, response) => app(request, response));
  await once(server.listen(port, host), "listening").catch((error: NodeJS.ErrnoException) => {
    const why =
      error.code === "EADDRINUSE"
        ? `Port ${port} on ${host} is in use`
        : `Can't listen on ${host}:${port} (${messageOf(error)})`;
    throw new ButlerError("cannot_listen", `${why}. Set BUTLER_PORT or BUTLER_HOST to another.`, {
      cause: error,
    });
  });
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;

  return {
    url: `http://${reachable.includes(":") ? `[${reachable}]` : reachable}:${(server.address() as AddressInfo).port}`,
    serve: (handler) => void (app = handler),
    async stop() {
      if (!server.listening) return;
      // Event streams and long polls never end by themselves; their clients reconnect.
      const cut = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await once(server.close(), "close");
      clearTimeout(cut);
    },
  };
}
