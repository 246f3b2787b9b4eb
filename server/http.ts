import { once } from "node:events";
import { createServer, type RequestListener, type ServerResponse, STATUS_CODES } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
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

const UNREADABLE: Record<string, [status: number, detail: string]> = {
  HPE_INVALID_URL: [
    400,
    "The URL has a space or a character that is not ASCII. Percent-encode it, as curl's --url-query does.",
  ],
  HPE_HEADER_OVERFLOW: [431, "The URL and the headers are too long."],
  ERR_HTTP_REQUEST_TIMEOUT: [408, "The request took too long to arrive."],
};

/** Node's own answer has no body, so curl would print nothing for `?q=花生`. */
function refuseUnreadable(error: NodeJS.ErrnoException, socket: Duplex, last?: ServerResponse): void {
  const [status, detail] = UNREADABLE[error.code ?? ""] ?? [400, "The request is not valid HTTP."];
  const title = STATUS_CODES[status];
  const body = JSON.stringify({ type: "about:blank", title, status, code: "invalid_request", detail });
  const isUnderWay = last?.headersSent && !last.writableFinished;
  if (socket.writable && !isUnderWay)
    socket.write(
      `HTTP/1.1 ${status} ${title}\r\nconnection: close\r\ncontent-type: application/problem+json\r\ncontent-length: ${body.length}\r\n\r\n${body}`,
    );
  socket.destroy();
}

/** Takes the port at once, so that one in use stops the start before anything slow has begun. */
export async function listen(host: string, port: number): Promise<HttpServer> {
  let app = starting;
  const responses = new WeakMap<Duplex, ServerResponse>();
  const server = createServer((request, response) => {
    responses.set(request.socket, response);
    app(request, response);
  });
  server.on("clientError", (error, socket) => refuseUnreadable(error, socket, responses.get(socket)));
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
