apiVersion: v2
name: shop
description: A release of many kinds, for release_test.cpp and `scripts/bench release`
version: 1.0.0
