# The workings of `status`, which tests use too.
add_library(rootward_cli_status OBJECT
  src/status/autoscalers.cpp
  src/status/choose.cpp
  src/status/files/manifests.cpp
  src/status/files/paths.cpp
  src/status/files/saved_objects.cpp
  src/status/files/stray_text.cpp
  src/status/finished_jobs.cpp
  src/status/output/for_programs.cpp
  src/status/output/progress_view.cpp
  src/status/output/report.cpp
  src/status/output/terminal.cpp
  src/status/owner_generation.cpp
  src/status/find_and_judge.cpp
  src/status/reading_plan.cpp
  src/status/resolve.cpp
  src/status/targets.cpp
  src/status/watch/cluster_contact.cpp
  src/status/watch/dependency_wait.cpp
  src/status/watch/earlier_failures.cpp
  src/status/watch/followed_objects.cpp
  src/status/watch/pinned_revisions.cpp
  src/status/watch/watch.cpp
)
rootward_configure(rootward_cli_status)
rootward_optimize_for_size(rootward_cli_status)
target_include_directories(rootward_cli_status PUBLIC src)
target_link_libraries(rootward_cli_status PUBLIC rootward::ownerref rootward::rollout)

add_executable(rootward_cli
  src/completion/complete.cpp
  src/completion/scripts.cpp
  src/completion/typed_line.cpp
  src/kubectl_flags.cpp
  src/main.cpp
  src/migrate.cpp
  src/owners.cpp
  src/sidecar/sidecar.cpp
  src/sidecar/supervisor.cpp
  src/status/settings.cpp
  src/status/status.cpp
  src/uninstall.cpp
)
rootward_configure(rootward_cli)
rootward_optimize_for_size(rootward_cli)
set_target_properties(rootward_cli PROPERTIES OUTPUT_NAME rootward)
target_link_libraries(rootward_cli PRIVATE rootward_cli_status rootward::sdk rootward::ownerref rootward::rollout)

# Of a template's copies, the linker keeps the first. These objects go first, so that the busy code
# lies together and calls no string or vector that was built for size.
foreach(library metrics rollout kube http base)
  target_link_options(rootward_cli PRIVATE
    "$<$<CONFIG:Release,RelWithDebInfo>:$<TARGET_OBJECTS:rootward_${library}>>")
endforeach()

# Packed relocations take a few KiB in place of 70, which would all be resident.
include(CheckCXXSourceCompiles)
block()
  set(CMAKE_REQUIRED_LINK_OPTIONS LINKER:--fatal-warnings,-z,pack-relative-relocs)
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("#include <features.h>
    static_assert(__GLIBC_PREREQ(2, 36));
    int main() {}" ROOTWARD_CAN_PACK_RELOCATIONS)
endblock()
if(ROOTWARD_CAN_PACK_RELOCATIONS)
  target_link_options(rootward_cli PRIVATE LINKER:-z,pack-relative-relocs)
endif()

# kubectl finds a plugin, and what completes its arguments, by name.
foreach(name kubectl-rootward kubectl_complete-rootward)
  add_custom_command(TARGET rootward_cli POST_BUILD VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E create_symlink rootward "$<TARGET_FILE_DIR:rootward_cli>/${name}")
endforeach()

# `init` carries its templates inside the program.
set(template "${CMAKE_CURRENT_SOURCE_DIR}/src/init/template")
set(template_files "")
foreach(path .dockerignore .gitignore CMakeLists.txt Dockerfile README.md example.yaml
             src/api.hpp src/controller.hpp src/main.cpp tests/operator_test.cpp
             tests/unit_test.cpp)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${template}/${path}.in")
  file(READ "${template}/${path}.in" text)
  string(APPEND template_files "    {\"${path}\", R\"template(${text})template\"},\n")
endforeach()
configure_file(src/init/template_files.hpp.in generated/template_files.hpp @ONLY)
target_sources(rootward_cli PRIVATE src/init/init.cpp src/init/project.cpp)
target_include_directories(rootward_cli PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
