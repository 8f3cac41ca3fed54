// All of rootward's public API.
#pragma once

#include "rootward/kube/client.hpp"
#include "rootward/kube/documents.hpp"
#include "rootward/kube/log.hpp"
#include "rootward/kube/selector.hpp"
#include "rootward/kube/store.hpp"
#include "rootward/kube/text.hpp"
#include "rootward/kube/version.hpp"
#include "rootward/metrics/endpoint.hpp"
#include "rootward/metrics/gauges.hpp"
#include "rootward/metrics/service_keeper.hpp"
#include "rootward/ownerref/own_pod.hpp"
#include "rootward/ownerref/walk.hpp"
#include "rootward/rollout/snapshot.hpp"
#include "rootward/rollout/tracker.hpp"
#include "rootward/sdk/operator.hpp"
