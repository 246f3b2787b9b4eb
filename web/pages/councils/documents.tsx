import { Button, Group, Paper, Tabs } from "@mantine/core";
import { IconDownload } from "@tabler/icons-react";
import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { Council } from "../../../domain/council/schema";
import { Markdown } from "../../components/markdown";
import { Pending, Problem } from "../../components/page";
import { client } from "../../lib/api";
import { download } from "../../lib/download";

const DELIVERABLES = new Set(["deliverable.md", "SRS.md"]);

export function Documents({ council: { id, documents } }: { council: Council }): ReactNode {
  const [name, setName] = useState(documents.find((each) => DELIVERABLES.has(each)) ?? documents[0] ?? "");
  const path = `/councils/${id}/documents/${encodeURIComponent(name)}`;
  const text = useQuery({ queryKey: [path], queryFn: async () => (await client.fetch(path)).text() });
  const save = useMutation({ mutationFn: download });
  const icon = <IconDownload size={14} />;
  return (
    <Paper withBorder>
      <Tabs value={name} onChange={(value) => value && setName(value)}>
        <Tabs.List>
          {documents.map((each) => (
            <Tabs.Tab key={each} value={each}>
              {each}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        <Tabs.Panel value={name} p="md" mah="70vh" tabIndex={0} style={{ overflowY: "auto" }}>
          {text.data === undefined ? <Pending error={text.error} /> : <Markdown>{text.data}</Markdown>}
        </Tabs.Panel>
      </Tabs>
      <Group gap="xs" p="sm" style={{ borderTop: "1px solid var(--line)" }}>
        <Button variant="default" size="xs" leftSection={icon} onClick={() => save.mutate({ path, name })}>
          Download {name}
        </Button>
        <Button
          variant="default"
          size="xs"
          leftSection={icon}
          onClick={() => save.mutate({ path: `/councils/${id}/ballots`, name: "ballots.json" })}
        >
          Download the ballot file
        </Button>
        <Problem>{save.error?.message}</Problem>
      </Group>
    </Paper>
  );
}
