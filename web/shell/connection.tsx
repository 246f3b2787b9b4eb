import { Affix, Alert, Loader } from "@mantine/core";
import { onlineManager } from "@tanstack/react-query";
import { type ReactNode, useEffect, useSyncExternalStore } from "react";

const PROBE_MS = { up: 10_000, down: 1000 };
const PROBE_TIMEOUT_MS = 10_000;

async function probe(): Promise<void> {
  const isUp = await fetch("/healthz", { signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) }).then(
    ({ ok }) => ok,
    () => false,
  );
  onlineManager.setOnline(isUp);
}

/** Queries pause while the server is away, and are all read again when it is back. */
export function ConnectionBanner(): ReactNode {
  const isUp = useSyncExternalStore(
    (changed) => onlineManager.subscribe(changed),
    () => onlineManager.isOnline(),
  );
  useEffect(() => {
    const timer = setInterval(() => void probe(), isUp ? PROBE_MS.up : PROBE_MS.down);
    return () => clearInterval(timer);
  }, [isUp]);

  if (isUp) return null;
  return (
    <Affix position={{ top: 8, left: 0, right: 0 }} mx="auto" w="fit-content" px="xs" zIndex={1000}>
      <Alert color="red" variant="filled" py="xs" icon={<Loader size="xs" color="white" />}>
        Connection lost. Trying again…
      </Alert>
    </Affix>
  );
}
