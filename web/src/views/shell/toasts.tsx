import { jobs } from '../../state/jobs';
import { dismiss, messages } from '../../state/messages';
import { Button } from '../../ui/button';
import { Notice } from '../../ui/notice';
import { JobToast } from './job-toast';
import { UpdatePrompt } from './update-prompt';

export function Toasts() {
  return (
    <section class="toasts" aria-label="Messages" aria-live="polite">
      <UpdatePrompt />
      {messages.value.map((message) => (
        <Notice
          key={message}
          tone={message.tone}
          title={message.title}
          actions={
            <Button
              kind="quiet"
              size="small"
              icon="close"
              label="Dismiss"
              onClick={() => dismiss(message)}
            />
          }
        >
          {message.text}
          {message.action && (
            <button
              type="button"
              class="link"
              onClick={() => {
                dismiss(message);
                message.action?.run();
              }}
            >
              {message.action.label}
            </button>
          )}
        </Notice>
      ))}
      {jobs.value.map((job) => (
        <JobToast key={job} job={job} />
      ))}
    </section>
  );
}
