import { RANDOM_DATA, setData, setDataOfMember, sourceOf } from '../../state/data';
import { isRandom } from '../../state/request';
import type { Setup } from '../../state/setup';
import { Button } from '../../ui/button';
import { FileButton } from '../../ui/file-button';
import { FileChip } from '../../ui/file-chip';

function Member({ setup, name }: { setup: Setup; name: string }) {
  const data = isRandom(setup.data.value) ? undefined : setup.data.value;
  const own = data?.byModel?.get(name);
  const [other] = data?.byModel?.values() ?? [data];
  const add = (files: File[]) => setDataOfMember(setup, name, sourceOf(files));
  if (data && !data.byModel && setup.summary.value.value?.member === name)
    return <p class="hint">They go to {name}.</p>;
  return (
    <div class="member" role="group" aria-label={`Samples for ${name}`}>
      {own ? (
        <FileChip
          icon="data"
          name={own.name}
          note={`For ${name}`}
          onRemove={() => setDataOfMember(setup, name, undefined)}
        />
      ) : (
        <>
          <small class="clip">For {name}</small>
          <div class="row">
            <FileButton size="small" onFiles={add}>
              Choose files
            </FileButton>
            <FileButton size="small" folder onFiles={add}>
              Choose a folder
            </FileButton>
            {other && (
              <Button size="small" kind="quiet" onClick={() => setDataOfMember(setup, name, other)}>
                <span class="clip">Use {other.name}</span>
              </Button>
            )}
          </div>
        </>
      )}
    </div>
  );
}

/** Each model of a bundle sees other inputs: a detector whole pictures, and the next one crops. */
export function MemberSamples({ setup }: { setup: Setup }) {
  return (
    <>
      {setup.members.map(({ name }) => (
        <Member key={name} setup={setup} name={name} />
      ))}
      {!setup.data.value && (
        <div class="row">
          <Button size="small" kind="quiet" onClick={() => setData(setup, RANDOM_DATA)}>
            Use random
          </Button>
        </div>
      )}
    </>
  );
}
