import { randomInt } from "node:crypto";
import dgram from "node:dgram";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { findJson, writePrivate } from "./files";

export const LOOPBACK = "127.0.0.1";

export interface PortClaim {
  port: number;
  release: () => void;
}

// Below the range of outgoing connections, one of which could take the port during a restart.
const SPARE_PORTS = { from: 20_000, to: 32_000, tries: 100 };

/** Claims the port this home had last time, else the usual one, else any. */
export async function claimPort(home: string, name: string, usual?: number): Promise<PortClaim> {
  const file = path.join(home, "run", "ports.json");
  const remembered = findJson<Record<string, number>>(file)[name];
  const spares = Array.from({ length: SPARE_PORTS.tries }, () => randomInt(SPARE_PORTS.from, SPARE_PORTS.to));

  for (const port of [remembered, usual, ...spares]) {
    const claim = port && (await tryClaim(port));
    if (!claim) continue;
    if (port !== remembered) writePrivate(file, JSON.stringify({ ...findJson(file), [name]: port }));
    return claim;
  }
  throw new Error(`no free port on ${LOOPBACK}`);
}

/**
 * A TCP port looks free until its server has bound it, and again while that server restarts. So a
 * home holds the UDP port of the same number as a token, which the kernel gives to one process only.
 */
async function tryClaim(port: number): Promise<PortClaim | undefined> {
  const token = dgram.createSocket("udp4").unref();
  try {
    await once(token.bind({ port, address: LOOPBACK, exclusive: true }), "listening");
    const probe = net.createServer((socket) => socket.destroy());
    await once(probe.listen({ port, host: LOOPBACK, exclusive: true }), "listening");
    await once(probe.close(), "close");
  } catch {
    token.close();
    return undefined;
  }
  let held = true;
  return {
    port,
    release() {
      if (held) token.close();
      held = false;
    },
  };
}

export async function isListening(port: number): Promise<boolean> {
  const socket = net.connect(port, LOOPBACK);
  try {
    await once(socket, "connect");
    return true;
  } catch {
    return false;
  } finally {
    socket.destroy();
  }
}
