import { Badge, Group, NativeSelect, Paper, SegmentedControl, SimpleGrid, Stack, Text } from "@mantine/core";
import { useInputState } from "@mantine/hooks";
import { type ReactNode, useState } from "react";
import type { Alert, AlertKind, WatchdogState } from "../../../domain/contracts/alerts";
import { Listing } from "../../components/listing";
import { Page, Problem } from "../../components/page";
import { Hint, PageLink, Strong, Verbatim } from "../../components/text";
import { useGet } from "../../lib/api";
import { formatTime } from "../../lib/format";
import { optionsOf } from "../../lib/use-fields";

const POLL_MS = 10_000;
const KINDS: Record<AlertKind, string> = {
  service_down: "Service down",
  unanswered: "Unanswered message",
  broken_promise: "Broken promise",
  watchdog_silent: "Watchdog silent",
  stuck_agent: "Stuck agent",
  orphaned_task: "Orphaned task",
  context_overflow: "Context overflow",
  provider_down: "Provider down",
  restart_loop: "Restart loop",
  error_pattern: "New error pattern",
  recovery_exhausted: "Recovery exhausted",
  budget_stopped: "Stopped by a budget",
  needs_answer: "Needs an answer",
  schedule_result: "Result of a schedule",
};
const LAYERS: Record<WatchdogState["layers"][number]["layer"], [name: string, job: string]> = {
  l1: ["L1 · Heartbeat", "Services, unanswered messages and promises"],
  l2: ["L2 · Monitor", "Agents that are stuck or go in circles"],
  l3: ["L3 · Deep check", "Orphans, overflows, providers and errors"],
};

export default function Alerts(): ReactNode {
  const [shown, setShown] = useState("Open");
  const [kind, setKind] = useInputState("");
  const filter = new URLSearchParams({
    ...(shown !== "All" && { open: String(shown === "Open") }),
    ...(kind && { kind }),
  });
  return (
    <Page
      title="Alerts"
      description="What the watchdog has found. An alert is resolved when its check no longer finds it."
    >
      <Layers />
      <Group justify="space-between" gap="xs">
        <SegmentedControl
          aria-label="Status"
          data={["Open", "Resolved", "All"]}
          value={shown}
          onChange={setShown}
        />
        <NativeSelect
          aria-label="Kind"
          data={optionsOf({ "": "Every kind", ...KINDS })}
          value={kind}
          onChange={setKind}
        />
      </Group>
      <Listing<Alert>
        path={`/alerts?${filter}`}
        pollMs={POLL_MS}
        empty={shown === "Open" && !kind ? "No open alerts." : "No alert matches."}
      >
        {(alert) => <AlertCard key={alert.id} alert={alert} />}
      </Listing>
    </Page>
  );
}

function Layers(): ReactNode {
  const { data, error } = useGet<WatchdogState>("/watchdog", { refetchInterval: POLL_MS });
  if (!data) return <Problem>{error?.message}</Problem>;
  return (
    <SimpleGrid cols={{ base: 1, sm: 3 }} spacing="xs">
      {data.layers.map(({ layer, lastRanAt }) => (
        <Paper key={layer} withBorder p="sm" role="group" aria-label={LAYERS[layer][0]}>
          <Strong>{LAYERS[layer][0]}</Strong>
          <Hint>{LAYERS[layer][1]}</Hint>
          <Text size="sm" mt={6}>
            {lastRanAt ? (
              <time dateTime={lastRanAt}>Last ran {formatTime(lastRanAt)}</time>
            ) : (
              "Has not run yet"
            )}
          </Text>
        </Paper>
      ))}
    </SimpleGrid>
  );
}

function AlertCard({ alert }: { alert: Alert }): ReactNode {
  const { kind, message, taskId, createdAt, resolvedAt, diagnostics } = alert;
  const facts = Object.entries({
    Monitor: diagnostics.note,
    "Last step": diagnostics.lastStep,
    "Active agents": diagnostics.activeAgents?.join(", "),
    "Restarts since it began": diagnostics.restarts,
    Resolved: resolvedAt && formatTime(resolvedAt),
  }).filter(([, value]) => value);
  return (
    <Paper component="article" aria-label={KINDS[kind]} withBorder p="sm">
      <Stack gap={4}>
        <Group gap="xs">
          <Text fw={600}>{KINDS[kind]}</Text>
          <Badge color={resolvedAt ? "green" : "red"}>{resolvedAt ? "resolved" : "open"}</Badge>
          <Hint ml="auto">{formatTime(createdAt)}</Hint>
        </Group>
        <Verbatim>{message}</Verbatim>
        {facts.map(([label, value]) => (
          <Hint key={label} className="verbatim">
            {label}: {value}
          </Hint>
        ))}
        {taskId && (
          <PageLink to={`/tasks/${taskId}`} size="sm" w="fit-content">
            Open the task
          </PageLink>
        )}
      </Stack>
    </Paper>
  );
}
