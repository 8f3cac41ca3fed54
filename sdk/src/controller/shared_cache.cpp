#include "shared_cache.hpp"

#include <algorithm>
#include <utility>

#include "rootward/base/bad_input.hpp"
#include "rootward/kube/detail/client_hooks.hpp"
#include "rootward/kube/detail/listing.hpp"
#include "rootward/kube/detail/raw_json.hpp"
#include "turn_trace.hpp"

namespace rootward::detail {
namespace {

// A watch that is busy is read in batches, since a wake-up costs more than an event does.
constexpr Duration kGather(20);
constexpr std::size_t kMostUnsharedFeeds = 4;  // as in the tracker

// Empty for all.
std::vector<std::string> namespaces_of(const std::vector<CacheReader*>& readers) {
  std::vector<std::string> all;
  for (const CacheReader* reader : readers) {
    const std::vector<std::string>& wanted = reader->options().namespaces;
    if (wanted.empty()) return {};
    all.insert(all.end(), wanted.begin(), wanted.end());
  }
  return all;
}

// Selectors have no "or", so readers that differ get everything, and each selects for itself.
std::string selector_of(const std::vector<CacheReader*>& readers) {
  std::string first = readers.front()->options().selector.text();
  for (const CacheReader* reader : readers) {
    if (reader->options().selector.text() != first) return {};
  }
  return first;
}

std::string field_selector_of(const CachedKind& source) {
  std::string first = source.readers.front()->options().fields.for_server(source.kind);
  for (const CacheReader* reader : source.readers) {
    if (reader->options().fields.for_server(source.kind) != first) return {};
  }
  return first;
}

void put(KindCache& cache, std::size_t feed, const Item& item) {
  if (!cache.listing(cache.feeds()[feed]) &&
      cache.put_echo(feed, item.key(), item.resource_version()))
    return;
  cache.put(feed, object_to_cache(item));
}

EntryPtr entry_for_any_reader(const CachedKind& source, const Key& key) {
  for (const CacheReader* reader : source.readers) {
    if (EntryPtr entry = reader->get(key)) return entry;
  }
  return nullptr;
}

}  // namespace

CacheReader& SharedCache::add(ReaderOptions options) {
  return readers_.emplace_back(std::move(options));
}

// An object's identity is the same in every version of its kind.
CachedKind& SharedCache::source_for(const ReaderOptions& options) {
  auto found = std::ranges::find(sources_, options.kind, &CachedKind::kind);
  if (found == sources_.end() && options.form == Form::Identity && !options.keeps_text) {
    found =
        std::ranges::find_if(sources_, [&](auto& one) { return one.kind.same_as(options.kind); });
  }
  if (found != sources_.end()) return *found;
  sources_.emplace_back().kind = options.kind;
  return sources_.back();
}

void SharedCache::start(Filling filling) {
  for (const Form form : {Form::Whole, Form::Metadata, Form::Identity}) {
    for (CacheReader& reader : readers_) {
      if (reader.options().form == form) reader.join(source_for(reader.options()));
    }
  }
  for (CachedKind& source : sources_) make_cache(source);
  if (filling == Filling::ByLists) return;
  for (CachedKind& source : sources_) watch(source);
}

std::vector<Error> SharedCache::fill() {
  std::vector<Error> failures;
  for (CachedKind& source : sources_) {
    KindCache& cache = *source.cache;
    for (std::size_t feed = 0; feed < cache.feeds().size(); ++feed) {
      const auto begin = [&] { cache.list_started(feed); };
      const auto each = [&](const Item& item) { put(cache, feed, item); };
      try {
        begin();
        cache.list_finished(feed, list_items(client_, source.kind, each, begin,
                                             {.ns = cache.feeds()[feed],
                                              .label_selector = selector_of(source.readers),
                                              .field_selector = field_selector_of(source),
                                              .metadata_only = !source.whole}));
      } catch (const Error& error) {
        cache.failed(feed, error);
        failures.push_back(error);
      }
    }
  }
  return failures;
}

void SharedCache::make_cache(CachedKind& source) {
  if (source.readers.size() > KindCache::kMostReaders) {
    throw bad_input(
        "{} is reconciled, owned or watched more than {} "
        "times. Merge some of those controllers",
        source.kind.name(), KindCache::kMostReaders);
  }
  const auto project = [&source](const Object& object) {
    return CacheReader::project(source.readers, object);
  };
  const auto changed = [&source](KindCache::Reader reader, const Key& key, const EntryPtr& before,
                                 const EntryPtr& after) {
    source.readers[reader]->options().changed(key, before, after);
  };
  source.cache.emplace(namespaces_of(source.readers), project, changed);
}

void SharedCache::watch(CachedKind& source) {
  KindCache& cache = *source.cache;
  for (std::size_t feed = 0; feed < cache.feeds().size(); ++feed) {
    // A kind that is no longer served ends with an empty list, which has no version.
    const auto listed = std::make_shared<std::string>();
    WatchHandlers handlers{
        .list_started = [&cache, feed] { cache.list_started(feed); },
        .put = [&cache, feed](const Item& item) { put(cache, feed, item); },
        .erase = [&cache, feed](
                     const Item& item) { cache.erase(feed, item.key(), item.resource_version()); },
        .list_finished = [&cache, feed,
                          listed] { cache.list_finished(feed, std::exchange(*listed, {})); },
        .failed = [&cache, feed](const Error& error) { cache.failed(feed, error); },
        .watching = [&cache, feed] { cache.watching(feed); },
        .list_version = [listed](const std::string& version) { *listed = version; }};
    watches_.emplace_back(source.kind,
                          Watch(client_, source.kind, std::move(handlers),
                                {.ns = cache.feeds()[feed],
                                 .label_selector = selector_of(source.readers),
                                 .field_selector = field_selector_of(source),
                                 .metadata_only = !source.whole,
                                 .gather = kGather,
                                 .handlers_sweep = true,
                                 .shared = cache.feeds().size() > kMostUnsharedFeeds}));
  }
}

bool SharedCache::ready() const {
  if (ready_) return true;
  for (const auto& [kind, watch] : watches_) {
    const WatchStatus status = watch.status();
    if (!status.synced && !status.refused) return false;
  }
  return ready_ = true;
}

std::vector<WatchStatus> SharedCache::watches() const {
  std::vector<WatchStatus> reports;
  for (const auto& [kind, watch] : watches_) {
    // Only discovery knows the plural, and a scrape must not wait for the cluster.
    if (const std::optional<ApiResource> resource = known_resource(client_, kind)) {
      reports.push_back(watch.status());
      reports.back().resource = resource->plural;
    }
  }
  return reports;
}

std::optional<Object> SharedCache::find(const Kind& kind, const Key& key,
                                        const std::stop_token& stop) const {
  for (const CachedKind& source : sources_) {
    if (source.kind != kind || source.readers.front()->options().form == Form::Identity) continue;
    source.cache->await_list(key.ns, stop);
    const EntryPtr entry = entry_for_any_reader(source, key);
    if (!entry || entry->text.empty()) continue;
    Object object(Json{{"apiVersion", kind.api_version()}, {"kind", kind.name()}});
    object.set("metadata", Json::parse(raw_member(entry->text, "metadata")));
    return object;
  }
  return {};
}

Object SharedCache::write(const Kind& kind, const Key& key, bool removal, const Send& send) {
  const auto source = std::ranges::find(sources_, kind, &CachedKind::kind);
  if (source == sources_.end()) return TurnTrace::around({kind, key, {}, {}, removal}, send);
  KindCache::Request request(*source->cache, key);
  Object answer =
      TurnTrace::around({kind, key, entry_for_any_reader(*source, key), {}, removal}, send);
  // Some kinds answer a deletion with a Status, and some with the object, gone or only marked.
  if (removal && !answer.deleting()) {
    request.found_none();
  } else if (answer.kind() == kind) {  // and not a Scale, say
    request.found(answer);
  }
  return answer;
}

}  // namespace rootward::detail
