import { Alert, Box, Container, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { IconInfoCircle } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { useParams } from "react-router";
import type { Page } from "../../../domain/contracts/tasks";
import type { Provider } from "../../../domain/models/providers";
import { PageLink } from "../../components/text";
import { useGet } from "../../lib/api";
import { Composer } from "./composer";
import { Conversation } from "./conversation";

export default function ChatPage(): ReactNode {
  const { id } = useParams();
  return (
    <Container key={id} size={800} px="md" className="chat">
      <DemoBanner />
      {id ? <Conversation id={id} /> : <Welcome />}
      <Box pos="sticky" bottom={0} py="md" bg="var(--mantine-color-body)" style={{ zIndex: 2 }}>
        <Composer sessionId={id} />
      </Box>
    </Container>
  );
}

function Welcome(): ReactNode {
  useDocumentTitle("Butler");
  return (
    <Stack flex={1} justify="center" align="center" ta="center" gap="xs" style={{ textWrap: "balance" }}>
      <Title order={1} size="h2" textWrap="balance">
        What shall we work on?
      </Title>
      <Text c="dimmed" maw={440}>
        The Butler shares the work among its assistants, within your limits. You can close this page while
        they work.
      </Text>
    </Stack>
  );
}

function DemoBanner(): ReactNode {
  const providers = useGet<Page<Provider>>("/providers");
  if (providers.data?.items.length !== 0) return null;
  return (
    <Alert mt="md" role="status" icon={<IconInfoCircle />} title="You are on the demo model">
      Its answers are canned.{" "}
      <PageLink
        to="/settings/providers"
        inherit
        fw={600}
        underline="always"
        c="var(--mantine-color-indigo-text)"
      >
        Add a provider
      </PageLink>{" "}
      to get real ones.
    </Alert>
  );
}
