foreach program : ['first_head', 'peak', 'zipf']
  executable(program, program + '.c', dependencies: libferry_dependency)
endforeach
