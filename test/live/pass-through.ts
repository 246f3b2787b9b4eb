/** Stands between Butler and a real server, and keeps what went each way. */
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export interface Exchange {
  /** As Butler sent it. */
  request: any;
  status?: number;
  response: string;
  /** Whether its end was kept from Butler. */
  isHeld: boolean;
  /** Until the reply has ended, or Butler has hung up. */
  isOpen: boolean;
}

export interface PassThroughOptions {
  upstream: string;
  /** Gets a line of JSON for each exchange. Headers, and so keys, are left out. */
  logFile: string;
  change: (body: any) => object;
}

const OF_ONE_HOP =
  /^(host|connection|keep-alive|content-length|transfer-encoding|(accept|content)-encoding)$/;
const LAST_EVENT = /"finish_reason": ?"|response\.(completed|incomplete)|message_delta/;

export async function startPassThrough({ upstream, logFile, change }: PassThroughOptions) {
  const exchanges: Exchange[] = [];
  let holdsNext = false;

  async function forward(incoming: IncomingMessage, outgoing: ServerResponse) {
    const sent = await text(incoming);
    const request = sent && JSON.parse(sent);
    const isModelCall = request.stream === true;
    const exchange: Exchange = { request, response: "", isHeld: isModelCall && holdsNext, isOpen: true };
    if (isModelCall) {
      exchanges.push(exchange);
      holdsNext = false;
    }
    const hangUp = new AbortController();
    outgoing.on("close", () => {
      exchange.isOpen = false;
      hangUp.abort();
      if (isModelCall) appendFileSync(logFile, `${JSON.stringify(exchange)}\n`);
    });

    const reply = await fetch(upstream + incoming.url, {
      method: incoming.method,
      headers: endToEnd(Object.entries(incoming.headers)),
      body: isModelCall ? JSON.stringify(change(request)) : sent || undefined,
      signal: hangUp.signal,
    });
    exchange.status = reply.status;
    outgoing.writeHead(reply.status, endToEnd([...reply.headers]));
    for await (const piece of reply.body!.pipeThrough(new TextDecoderStream())) {
      const from = exchange.response.length;
      exchange.response += piece;
      const until = exchange.isHeld ? LAST_EVENT.exec(exchange.response)?.index : undefined;
      outgoing.write(exchange.response.slice(from, until));
    }
    if (!exchange.isHeld) outgoing.end();
  }

  const server = createServer((incoming, outgoing) =>
    forward(incoming, outgoing).catch(() => outgoing.destroy()),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    exchanges,
    /** Keeps back the end of the next reply, so that it is in mid-stream however fast the model is. */
    holdNext: () => void (holdsNext = true),
    reset() {
      exchanges.length = 0;
      holdsNext = false;
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), "close");
    },
  };
}

function endToEnd(headers: [string, unknown][]) {
  return Object.fromEntries(headers.filter(([name]) => !OF_ONE_HOP.test(name))) as Record<string, string>;
}

/** The data of each whole event of a reply. */
export function eventsIn({ response }: Exchange): any[] {
  return [...response.matchAll(/^data: ?(\{.*\})\r?\n/gm)].map(([, data]) => JSON.parse(data!));
}
